//! The inner products of a polynomial's digits with a key, which are most of the work of key switching.

use zeroize::Zeroize;

use crate::buffer::Buffer;
use crate::kernel::Digit;
use crate::{Basis, Coefficients, Converter, Error, Ntt, Poly, Result};

impl Poly<Coefficients> {
    /// For both parts of the keys, the sum in `basis` of each digit times its key. A digit is what
    /// one of `lifts`, all from [`Converter::lift`], makes of this polynomial. Further keys are ignored.
    ///
    /// It finishes one prime before the next, and never stores a digit of a single prime.
    pub fn gadget_products(
        &self,
        basis: &Basis,
        lifts: &[Converter],
        keys: &[[Poly<Ntt>; 2]],
    ) -> Result<[Self; 2]> {
        let keys =
            keys.get(..lifts.len()).filter(|keys| !keys.is_empty()).ok_or(Error::Mismatch)?;
        if basis.degree() != self.basis().degree() {
            return Err(Error::Mismatch);
        }
        let lift =
            |lift: &Converter| lift.sole_source().is_none().then(|| lift.apply(self)).transpose();
        let lifted = lifts.iter().map(lift).collect::<Result<Vec<_>>>()?;
        let limbs = |[a, b]: &'_ [Poly<Ntt>; 2]| a.limbs_in(basis).and(b.limbs_in(basis)).map(drop);
        keys.iter().try_for_each(limbs)?;

        let secret = self.secret || keys.as_flattened().iter().any(|key| key.secret);
        let mut sums = [(); 2].map(|()| Self::dirty(basis, secret));
        let [left, right] = &mut sums;
        let mut scratch = Buffer::dirty(basis.degree());
        let filled =
            left.limbs_mut().zip(&mut right.limbs).try_for_each(|((field, left), right)| {
                let own = field.modulus();
                let digits = lifts.iter().zip(&lifted).zip(keys).map(|((lift, lifted), [a, b])| {
                    let modulus = lift.sole_source().unwrap_or(own);
                    let limb = lifted.as_ref().unwrap_or(self).limb_for(modulus)?;
                    Ok(Digit { modulus, limb, keys: [a.limb_for(own)?, b.limb_for(own)?] })
                });
                field.gadget_products(
                    [left, right],
                    &digits.collect::<Result<Vec<_>>>()?,
                    &mut scratch,
                );
                field.inverse(left);
                field.inverse(right);
                Ok(())
            });
        if secret {
            scratch.zeroize();
        }
        filled.map(|()| sums)
    }
}
