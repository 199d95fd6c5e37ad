//! TLS 1.3 in which a certificate is only an envelope for a key.
//!
//! Names, dates and issuers are ignored. A peer is accepted when it has signed the handshake with
//! an Ed25519 key that we want to hear from. Sessions are never resumed, so every link proves it.
//!
//! A daemon can have several keys while it changes from one to the next. A client asks for the one
//! that it has pinned through the server name.

use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ClientHello, NoServerSessionStorage, ParsedCertificate, ResolvesServerCert};
use rustls::sign::{CertifiedKey, Signer, SigningKey, SingleCertAndKey};
use rustls::version::TLS13;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, OtherError,
    PeerIncompatible, ServerConfig, SignatureAlgorithm, SignatureScheme,
};

use crate::{Error, Identity, PublicKey};

const ALPN: &[u8] = b"h2";
/// What precedes the 32 bytes of an Ed25519 key in a certificate (RFC 8410).
const KEY_INFO_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

pub(crate) fn client(identity: &Identity, pinned: PublicKey) -> Result<Arc<ClientConfig>, Error> {
    let mut config = ClientConfig::builder_with_provider(default_provider().into())
        .with_protocol_versions(&[&TLS13])
        .map_err(setup_failed)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(PinnedKeyVerifier(pinned)))
        .with_client_cert_resolver(Arc::new(SingleCertAndKey::from(credentials(identity)?)));
    config.alpn_protocols = vec![ALPN.to_vec()];
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config))
}

/// `admits` is asked about a client's key once the client has proved that it holds that key.
pub(crate) fn server(
    certificates: Arc<Certificates>,
    admits: impl Fn(&PublicKey) -> bool + Send + Sync + 'static,
) -> Result<Arc<ServerConfig>, Error> {
    let mut config = ServerConfig::builder_with_provider(default_provider().into())
        .with_protocol_versions(&[&TLS13])
        .map_err(setup_failed)?
        .with_client_cert_verifier(Arc::new(AdmissionVerifier(Box::new(admits))))
        .with_cert_resolver(certificates);
    config.alpn_protocols = vec![ALPN.to_vec()];
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config))
}

/// The TLS server name (SNI) by which a client asks for this key. It is never resolved.
pub(crate) fn server_name_for(key: &PublicKey) -> String {
    format!("{}.hushmath.invalid", hex::encode(&key.as_bytes()[..16]))
}

/// A daemon's own certificates, each with its server name.
#[derive(Debug, Default)]
pub(crate) struct Certificates(RwLock<Vec<(String, Arc<CertifiedKey>)>>);

impl Certificates {
    pub(crate) fn replace(&self, identities: &[Identity]) -> Result<(), Error> {
        let named =
            |own: &Identity| Ok((server_name_for(&own.public_key()), Arc::new(credentials(own)?)));
        let new = identities.iter().map(named).collect::<Result<_, Error>>()?;
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = new;
        Ok(())
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let all = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let asked = all.iter().find(|(name, _)| hello.server_name() == Some(name));
        asked.or(all.first()).map(|(_, certificate)| Arc::clone(certificate))
    }
}

pub(crate) fn certificate_key(certificate: &CertificateDer) -> Result<PublicKey, rustls::Error> {
    let info = ParsedCertificate::try_from(certificate)?.subject_public_key_info();
    let key = info.strip_prefix(KEY_INFO_PREFIX).and_then(|key| PublicKey::from_bytes(key).ok());
    key.ok_or(CertificateError::BadEncoding.into())
}

/// Carries the key that a server presented, if it was one at all, out of a failed handshake.
#[derive(Debug, thiserror::Error)]
#[error("the server's key is not the pinned one")]
pub(crate) struct WrongKey(pub(crate) Option<PublicKey>);

/// Accepts only the server that holds this key.
#[derive(Debug)]
struct PinnedKeyVerifier(PublicKey);

impl ServerCertVerifier for PinnedKeyVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match certificate_key(certificate).ok() {
            Some(key) if key == self.0 => Ok(ServerCertVerified::assertion()),
            other => Err(CertificateError::Other(OtherError(Arc::new(WrongKey(other)))).into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        _: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify(&self.0, message, signed)
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(PeerIncompatible::Tls12NotOfferedOrEnabled.into())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ED25519]
    }
}

/// Accepts the clients whose keys this predicate admits.
struct AdmissionVerifier(Box<dyn Fn(&PublicKey) -> bool + Send + Sync>);

impl ClientCertVerifier for AdmissionVerifier {
    /// Admission is checked only after the signature, since anyone could otherwise test whether
    /// some key is a member's.
    fn verify_client_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        certificate_key(certificate).map(|_| ClientCertVerified::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = certificate_key(certificate)?;
        let valid = verify(&key, message, signed)?;
        if (self.0)(&key) {
            return Ok(valid);
        }
        // The client sees this as the alert `access_denied`.
        Err(CertificateError::ApplicationVerificationFailure.into())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(PeerIncompatible::Tls12NotOfferedOrEnabled.into())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ED25519]
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }
}

impl fmt::Debug for AdmissionVerifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AdmissionVerifier")
    }
}

fn verify(
    key: &PublicKey,
    message: &[u8],
    signed: &DigitallySignedStruct,
) -> Result<HandshakeSignatureValid, rustls::Error> {
    if signed.scheme == SignatureScheme::ED25519 && key.verifies_raw(message, signed.signature()) {
        return Ok(HandshakeSignatureValid::assertion());
    }
    Err(CertificateError::BadSignature.into())
}

fn credentials(identity: &Identity) -> Result<CertifiedKey, Error> {
    let key = IdentitySigner { identity: identity.clone(), public: identity.public_key() };
    let mut params = rcgen::CertificateParams::default();
    params.serial_number = Some(1.into());
    params.distinguished_name.push(rcgen::DnType::CommonName, "Hushmath member");
    let certificate = params.self_signed(&key).map_err(setup_failed)?;
    Ok(CertifiedKey::new(vec![certificate.into()], Arc::new(key)))
}

fn setup_failed(cause: impl ToString) -> Error {
    Error::Tls { cause: cause.to_string() }
}

/// Signs for rcgen and rustls, so that neither gets a copy of the secret.
#[derive(Clone, Debug)]
struct IdentitySigner {
    identity: Identity,
    public: PublicKey,
}

impl rcgen::PublicKeyData for IdentitySigner {
    fn der_bytes(&self) -> &[u8] {
        self.public.as_bytes()
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_ED25519
    }
}

impl rcgen::SigningKey for IdentitySigner {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        Ok(self.identity.sign_raw(message).to_vec())
    }
}

impl SigningKey for IdentitySigner {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&SignatureScheme::ED25519).then(|| Box::new(self.clone()) as _)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ED25519
    }
}

impl Signer for IdentitySigner {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        Ok(self.identity.sign_raw(message).to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        SignatureScheme::ED25519
    }
}
