use super::*;
use std::cell::Cell;
use std::rc::Rc;

#[derive(Clone)]
struct Amount(i64);

impl Native for Amount {
    const NAME: &'static str = "AmountBox";
    const SENDING: Option<Sending<Self>> = Sending::CLONE;
    const EQUALS: Option<fn(&Self, &Value) -> bool> =
        Some(|amount, other| other.downcast::<Self>().is_some_and(|other| other.0 == amount.0));

    fn text(&self, out: &mut String, _: usize) -> Option<Value> {
        *out += &format!("${}", self.0);
        None
    }
}

struct Lease(Rc<Cell<bool>>);

impl Native for Lease {
    const NAME: &'static str = "lease";
    const OBSERVABLE: bool = true;
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.set(true);
    }
}

numbered_classes!(Amount = class::MAP_WALK + 1, Lease = class::MAP_WALK + 2);

#[test]
fn a_class_decides_its_text_and_its_equality() {
    in_world(|world| {
        let [first, same, other] = [1, 1, 2].map(|amount| Value::from(Handle::new(world, Amount(amount))));
        assert!(equal(world, &first, &same) && !equal(world, &first, &other) && !equal(world, &int(1), &first));
        let lease = Handle::new(world, Lease(Rc::default())).into();
        assert_eq!(consume(world, array(world, [first, lease])), "[$1, lease()]");
    });
}

#[test]
fn a_sendable_object_moves_if_unique_and_is_cloned_if_shared() {
    in_world(|world| {
        let cross = |value| Parcel::pack(world, value, "message").unwrap().open(world);
        let amount = Value::from(Handle::new(world, Amount(7)));
        let copy = cross(amount.clone());
        assert!(copy != amount && equal(world, &copy, &amount));
        let made = world.counts().allocated;
        assert!(equal(world, &cross(amount), &copy));
        assert_eq!(world.counts().allocated, made);
    });
}

#[test]
fn a_message_that_cannot_cross_is_named_and_released() {
    in_world(|world| {
        let is_released = Rc::new(Cell::new(false));
        let message = array(world, [int(0), Handle::new(world, Lease(is_released.clone())).into()]);
        assert!(world.has_made_observables());
        let refusal = Parcel::pack(world, message.into(), "message").map(|parcel| parcel.open(world));
        assert_eq!(outcome(world, refusal), "SendError: `message[1]` is a lease, which cannot cross to another world");
        assert!(is_released.get());
    });
}
