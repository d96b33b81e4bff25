//! Values, the heap, strings, arrays, maps and failures, behind an interface with which safe code cannot corrupt
//! memory. Each module knows only those before it in this order: `host`, `heap`, `world`, `string`, `declare`, `array`,
//! `map`, `weak`, `record`, `text`, `equality`, `object_keys`, `inspect`, `failure`, `ordering`, `parcel`,
//! `methods`.

mod array;
mod classes;
mod declare;
pub mod equality;
mod failure;
mod heap;
pub mod host;
mod inspect;
mod map;
mod methods;
mod object_keys;
mod ordering;
mod parcel;
pub mod record;
mod statics;
mod string;
#[cfg(test)]
mod tests;
pub mod text;
mod weak;
mod world;

pub use array::{Array, ArrayOf};
pub use classes::class_table;
pub use declare::{Argument, Element, Never, OrEnd, Parameter, Raw, Returned, Text, Typed};
pub use either::Either;
pub use failure::{Error, Failure};
pub use heap::{HUGE_PAGE, Heap, Journey, Mark, Object, Visit};
pub use map::{BeingWalked, Key, Keys, Map, MapWalk};
pub use meguru_abi::{self as abi, image::ErrorKind};
pub use methods::BUILTINS;
pub use parcel::Parcel;
pub use statics::Counts;
pub use string::{LONGEST, Str};
pub use world::{
    Arrival, Borrowed, Carry, Class, Counted, Descriptor, Handle, Native, Options, Outcome, Peek, Program, Registers,
    Sending, Signal, Trace, Tracing, Value, World,
};
