//! The flags about an enclave.

use hushmath_job::Protocol;
use hushmath_node::{EnclaveSetup, Prepared};

use crate::arguments::Enclave;
use crate::work::{Console, SIMULATED};
use crate::{Error, Result};

impl Enclave {
    /// The enclave that the flags describe, or `None` if the job has none.
    pub(crate) fn for_job(&self, job: &Prepared) -> Result<Option<EnclaveSetup>> {
        self.setup_if(job.plan().job().protocol() == Protocol::PrefheSgx, "protocol prefhe-sgx")
    }

    /// The enclave that the flags describe, if one is `needed`. If not, the flags are refused as
    /// being only for `what`.
    pub(crate) fn setup_if(&self, needed: bool, what: &str) -> Result<Option<EnclaveSetup>> {
        if !needed && (self.simulate_enclave || self.enclave_image.is_some()) {
            return Err(Error::invalid(format!(
                "--simulate-enclave and --enclave-image are only for {what}; leave them out"
            )));
        }
        if self.simulate_enclave {
            Console::terminal().warn(SIMULATED);
        }
        let mut setup = EnclaveSetup::default();
        (setup.image, setup.simulated) = (self.enclave_image.clone(), self.simulate_enclave);
        Ok(needed.then_some(setup))
    }
}
