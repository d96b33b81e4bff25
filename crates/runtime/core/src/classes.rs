//! The table of native classes.

use crate::world::Descriptor;
use crate::{array, failure, map, record, string, weak};
use meguru_abi::{ClassId, class};

crate::numbered_classes! {
    map::Map = class::MAP,
    weak::Weak = class::WEAK,
    failure::Error = class::ERROR,
    failure::Failure = class::FAILURE,
    record::OpenRecord = class::OPEN_RECORD,
    map::MapWalk = class::MAP_WALK,
}

const BASIC: &[(ClassId, Descriptor)] = &[
    (class::NULL, Descriptor::immediate("NullBox")),
    (class::END, Descriptor::immediate("Internal")),
    (class::FALSE, Descriptor::immediate("BoolBox")),
    (class::TRUE, Descriptor::immediate("BoolBox")),
    (class::INT, Descriptor::immediate("IntegerBox")),
    (class::FLOAT, Descriptor::immediate("FloatBox")),
    (class::STRING, string::DESCRIPTOR),
    (class::ARRAY, array::DESCRIPTOR),
];

/// The descriptors of this crate followed by `others`, which must be numbered in that order.
pub fn class_table<'a>(others: impl IntoIterator<Item = &'a (ClassId, Descriptor)>) -> Vec<Descriptor> {
    let mut table = Vec::new();
    for &(id, descriptor) in BASIC.iter().chain(CLASSES).chain(others) {
        assert_eq!(usize::from(id), table.len(), "{} is out of place", descriptor.class.name);
        table.push(descriptor);
    }
    table
}
