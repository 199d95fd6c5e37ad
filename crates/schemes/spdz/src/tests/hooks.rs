//! The places where a test can make the player on its thread cheat.

use std::any::Any;
use std::cell::RefCell;

use crate::proof::Shape;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Point {
    /// The witnesses that are about to be encrypted.
    Encryption(Shape),
    /// The same witnesses, after encryption and before they are used to respond.
    Response(Shape),
    /// The partial decryption of a masked product.
    Reshare,
    /// The partial decryptions that make MACs.
    Macs,
    /// The packed replies to each player, and the packed ciphertexts that they are multiples of.
    Replies,
    /// The shares of a run's products, before they are authenticated.
    Product,
    /// The bits of inputs.
    Bits,
    /// The two sums by which an owner halves the check of its bits.
    Crossed,
    /// The shares of the squares that make bits.
    Squares,
    /// A message on its way out, with its receiver.
    Send,
}

type Cheat = Box<dyn Fn(&mut dyn Any)>;

thread_local! {
    static CHEAT: RefCell<Option<(Point, Cheat)>> = const { RefCell::new(None) };
}

/// From now on, this thread's player changes what passes `point`.
pub(super) fn cheat_at<T: 'static>(point: Point, change: impl Fn(&mut T) + 'static) {
    CHEAT.set(Some((point, Box::new(move |value| change(value.downcast_mut().unwrap())))));
}

pub(crate) fn tamper<T: 'static>(point: Point, mut value: T) -> T {
    CHEAT.with_borrow(|cheat| {
        cheat.iter().filter(|(at, _)| *at == point).for_each(|(_, change)| change(&mut value));
    });
    value
}
