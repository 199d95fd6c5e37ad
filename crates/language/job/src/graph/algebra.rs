//! Row-wise arithmetic and conditions.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

use super::{Bounds, Graph, MAX_BITS, NodeId, Op, Owner, Test};

impl Graph {
    pub(crate) fn add(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.add_all([a, b])
    }

    pub(crate) fn add_all(&mut self, ids: impl IntoIterator<Item = NodeId>) -> NodeId {
        self.linear(BigInt::zero(), ids.into_iter().map(|id| (id, BigInt::one())).collect())
    }

    pub(crate) fn subtract(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.linear(BigInt::zero(), vec![(a, BigInt::one()), (b, -BigInt::one())])
    }

    pub(crate) fn scale(&mut self, id: NodeId, factor: impl Into<BigInt>) -> NodeId {
        let factor = factor.into();
        if factor.is_one() { id } else { self.linear(BigInt::zero(), vec![(id, factor)]) }
    }

    pub(crate) fn shift(&mut self, id: NodeId, by: impl Into<BigInt>) -> NodeId {
        self.linear(by.into(), vec![(id, BigInt::one())])
    }

    pub(crate) fn multiply(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.multiply_all([a, b])
    }

    pub(crate) fn multiply_all(&mut self, ids: impl IntoIterator<Item = NodeId>) -> NodeId {
        self.product(ids.into_iter().map(|id| (id, 1)).collect())
    }

    pub(crate) fn not(&mut self, condition: NodeId) -> NodeId {
        self.subtract(NodeId::ONE, condition)
    }

    /// A node that is 1 where any of some conditions holds.
    pub(crate) fn any(&mut self, conditions: impl IntoIterator<Item = NodeId>) -> NodeId {
        let none: Vec<NodeId> = conditions.into_iter().map(|id| self.not(id)).collect();
        let none = self.multiply_all(none);
        self.not(none)
    }

    /// Like [`Graph::any`] but without a product, for conditions that never hold together.
    pub(crate) fn one_of(&mut self, conditions: impl IntoIterator<Item = NodeId>) -> NodeId {
        let sum = self.add_all(conditions);
        self.narrow(sum, &Bounds::new(0, 1))
    }

    /// A node that is 1 where `condition` holds and `narrower`, which must imply it, does not.
    pub(crate) fn but_not(&mut self, condition: NodeId, narrower: NodeId) -> NodeId {
        let difference = self.subtract(condition, narrower);
        self.narrow(difference, &Bounds::new(0, 1))
    }

    pub(crate) fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        let gap = self.subtract(then, otherwise);
        let step = self.multiply(condition, gap);
        let chosen = self.add(otherwise, step);
        let bounds = self.bounds(then).union(self.bounds(otherwise));
        self.narrow(chosen, &bounds)
    }

    pub(crate) fn absolute(&mut self, id: NodeId) -> NodeId {
        let negative = self.less(id, NodeId::ZERO);
        let sign = self.linear(BigInt::one(), vec![(negative, BigInt::from(-2))]);
        let magnitude = self.multiply(sign, id);
        let Bounds { least, most } = self.bounds(id);
        let bounds = Bounds::new(0, least.abs().max(most.abs()));
        self.narrow(magnitude, &bounds)
    }

    pub(crate) fn less(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let gap = self.subtract(a, b);
        let Bounds { least, most } = self.bounds(gap);
        if !least.is_negative() {
            NodeId::ZERO
        } else if most.is_negative() {
            NodeId::ONE
        } else if self.bounds(gap).within(-1, 0) {
            self.scale(gap, -1)
        } else {
            self.intern(Op::Test(Test::Negative, gap), Bounds::new(0, 1))
        }
    }

    pub(crate) fn equal(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let gap = self.subtract(a, b);
        let bounds = self.bounds(gap);
        if bounds.least.is_positive() || bounds.most.is_negative() {
            NodeId::ZERO
        } else if bounds.within(-1, 1) {
            let unequal = self.multiply(gap, gap);
            self.not(unequal)
        } else {
            self.intern(Op::Test(Test::Zero, gap), Bounds::new(0, 1))
        }
    }

    /// `constant` plus the multiples in `terms`.
    pub(super) fn linear(&mut self, mut constant: BigInt, terms: Vec<(NodeId, BigInt)>) -> NodeId {
        let mut bounds = Bounds::exactly(constant.clone());
        let joint = self.owner_of(terms.iter().map(|&(id, _)| id)) == Owner::Joint;
        let mut flat: BTreeMap<(Owner, NodeId), BigInt> = BTreeMap::new();
        for (id, factor) in terms {
            let node = self.node(id);
            bounds.add_multiple(&node.bounds, &factor);
            let mut work = 1;
            match &node.op {
                Op::Constant(value) => constant += value * factor,
                Op::Linear(inner_constant, inner) if !joint || node.owner == Owner::Joint => {
                    constant += inner_constant * &factor;
                    for (id, inner_factor) in inner {
                        *flat.entry((self.node(*id).owner, *id)).or_default() +=
                            inner_factor * &factor;
                    }
                    work += inner.len() as u64;
                }
                _ => *flat.entry((node.owner, id)).or_default() += factor,
            }
            if !self.spend(work) {
                return NodeId::ZERO;
            }
        }
        let mut terms: Vec<(NodeId, BigInt)> = flat
            .into_iter()
            .filter(|(_, factor)| !factor.is_zero())
            .map(|((_, id), factor)| (id, factor))
            .collect();
        if joint {
            terms = self.gather_terms(&mut constant, terms);
        }

        let mut of_parts = Bounds::exactly(constant.clone());
        terms.iter().for_each(|(id, factor)| of_parts.add_multiple(self.bounds(*id), factor));
        let bounds = bounds.intersection(&of_parts);
        match terms.as_slice() {
            [(id, factor)] if factor.is_one() && constant.is_zero() => self.narrow(*id, &bounds),
            _ => self.intern(Op::Linear(constant, terms), bounds),
        }
    }

    /// Merges each party's terms into one that it computes locally, and has the first party add the
    /// constant.
    fn gather_terms(
        &mut self,
        constant: &mut BigInt,
        terms: Vec<(NodeId, BigInt)>,
    ) -> Vec<(NodeId, BigInt)> {
        let mut gathered = Vec::new();
        for (owner, group) in self.by_owner(terms) {
            // A lone `x` or `-x` stays as it is, so that other expressions can share its upload.
            let lone = matches!(group.as_slice(), [(_, factor)] if factor.magnitude().is_one())
                && constant.is_zero();
            if owner == Owner::Joint || lone {
                gathered.extend(group);
                continue;
            }
            let local = self.linear(std::mem::take(constant), group);
            match self.as_constant(local) {
                Some(value) => *constant += value,
                None => gathered.push((local, BigInt::one())),
            }
        }
        gathered
    }

    /// The product of the powers in `factors`.
    pub(crate) fn product(&mut self, factors: Vec<(NodeId, u64)>) -> NodeId {
        let mut powers: BTreeMap<NodeId, u64> = BTreeMap::new();
        for (id, exponent) in
            factors.into_iter().filter(|&(id, exponent)| id != NodeId::ONE && exponent > 0)
        {
            *powers.entry(id).or_default() += exponent;
        }
        let Some((factors, bounds)) = self.bounded(powers) else { return self.too_wide() };
        match factors.as_slice() {
            _ if bounds.least == bounds.most => return self.constant(bounds.least),
            [(id, 1)] => return *id,
            _ => {}
        }

        let joint = self.owner_of(factors.iter().map(|&(id, _)| id)) == Owner::Joint;
        let mut coefficient = BigInt::one();
        let mut flat: BTreeMap<NodeId, u64> = BTreeMap::new();
        for (mut id, exponent) in factors {
            if let Op::Linear(constant, terms) = &self.node(id).op
                && let ([(inner, factor)], true) = (terms.as_slice(), constant.is_zero())
                && (!joint || self.node(id).owner == Owner::Joint)
            {
                coefficient *= factor.pow(exponent);
                id = *inner;
            }
            match &self.node(id).op {
                Op::Constant(value) => coefficient *= value.pow(exponent),
                Op::Product(inner) if !joint || self.node(id).owner == Owner::Joint => {
                    for &(id, power) in inner {
                        *flat.entry(id).or_default() += u64::from(power) * u64::from(exponent);
                    }
                }
                _ => *flat.entry(id).or_default() += u64::from(exponent),
            }
        }
        if joint {
            flat = self.gather_factors(&mut coefficient, flat);
        }

        if !self.spend(flat.len() as u64) {
            return NodeId::ZERO;
        }
        let Some((mut factors, of_parts)) = self.bounded(flat) else { return self.too_wide() };
        factors.sort_by_key(|&(id, _)| (self.node(id).owner, id));
        let product = match factors.as_slice() {
            [(id, 1)] => *id,
            _ => self.intern(Op::Product(factors), of_parts),
        };
        let scaled = self.scale(product, coefficient);
        self.narrow(scaled, &bounds)
    }

    /// Merges each party's factors into one that it computes locally, with no exponent.
    fn gather_factors(
        &mut self,
        coefficient: &mut BigInt,
        factors: BTreeMap<NodeId, u64>,
    ) -> BTreeMap<NodeId, u64> {
        let mut gathered = BTreeMap::new();
        for (owner, group) in self.by_owner(factors) {
            if owner == Owner::Joint {
                gathered.extend(group);
                continue;
            }
            let local = self.product(group);
            match self.as_constant(local) {
                Some(value) => *coefficient *= value,
                None => gathered.extend([(local, 1)]),
            }
        }
        gathered
    }

    /// Reduces the exponents of nodes that are -1, 0 or 1, and bounds the product. Returns `None`
    /// if it passes [`MAX_BITS`].
    fn bounded(&self, powers: BTreeMap<NodeId, u64>) -> Option<(Vec<(NodeId, u32)>, Bounds)> {
        let mut product = Bounds::new(1, 1);
        let mut factors = Vec::new();
        for (id, exponent) in powers {
            let bounds = self.bounds(id);
            let exponent = match exponent {
                _ if bounds.within(0, 1) => 1,
                _ if bounds.within(-1, 1) => 2 - exponent % 2,
                _ if (bounds.bits() - 1).saturating_mul(exponent) > MAX_BITS => return None,
                _ => exponent,
            } as u32;
            product = product.times(&bounds.power(exponent));
            if product.bits() > MAX_BITS {
                return None;
            }
            factors.push((id, exponent));
        }
        Some((factors, product))
    }

    fn by_owner<T>(
        &self,
        operands: impl IntoIterator<Item = (NodeId, T)>,
    ) -> BTreeMap<Owner, Vec<(NodeId, T)>> {
        let mut groups: BTreeMap<Owner, Vec<(NodeId, T)>> = BTreeMap::new();
        for (id, weight) in operands {
            groups.entry(self.node(id).owner).or_default().push((id, weight));
        }
        groups
    }
}
