//! Cuts a value loose from its world, so that another can take it.
//!
//! What only the message holds is moved, and the rest is copied, object by object: a unique array stays where it is
//! even if a shared string travels beside it. Each cell then leaves the sender's pages, and enters the receiver's. The
//! large blocks of arrays, maps and strings are not copied for that.

use crate::heap::{Direction, Mark, Object};
use crate::record::fields_of;
use crate::world::{Counted, Crossing, Outcome, Value, World};
use foldhash::{HashMap, HashSet};
use meguru_abi::image::{ClassKind, ErrorKind};
use meguru_abi::{self as abi, class};
use smallvec::SmallVec;
use std::collections::VecDeque;

/// A longer path is shown by its two ends.
const LONGEST_PATH: usize = 12;

/// An object of a parcel, or of the message that is being packed, which keeps it alive.
type Part = Object<'static>;

/// A value whose objects no world refers to. Unless it is opened, they are never freed.
pub struct Parcel(abi::Value);

// SAFETY: packing leaves no other reference to these objects, and none of them is in a page.
unsafe impl Send for Parcel {}

/// None for a class of the program, and for one that cannot cross.
#[inline]
fn crossing<'a>(world: &'a World, object: Object) -> Option<&'a Crossing> {
    world.program().native(object.class())?.crossing.as_ref()
}

fn is_exchanged(world: &World, object: Object) -> bool {
    crossing(world, object).is_some_and(|crossing| crossing.arrival.is_some())
}

fn exchange(world: &World, value: Value) -> Value {
    match value.as_object().and_then(|object| crossing(world, object)?.arrival) {
        // SAFETY: this is the function for the value's class.
        Some(arrive) => unsafe { arrive(world, value) },
        None => value,
    }
}

impl Parcel {
    /// An error's path to what cannot cross starts with `root`.
    #[inline]
    pub fn pack(world: &World, value: Value, root: &str) -> Outcome<Self> {
        let Some(object) = value.as_object() else {
            return Ok(Self(value.into_raw()));
        };
        // SAFETY: the value keeps all that it reaches alive, and nothing changes that during the search.
        unsafe {
            let Some(obstacle) = find_obstacle(world, object.unbound()) else {
                return Ok(Self::pack_unchecked(world, value));
            };
            let (path, kind) =
                (path_to(world, object.unbound(), obstacle), world.program().type_name(obstacle.class()));
            Err(world.throw(
                ErrorKind::SendError,
                format!("`{root}{path}` is a {kind}, which cannot cross to another world"),
            ))
        }
    }

    /// # Safety
    /// All that the value reaches can cross.
    unsafe fn pack_unchecked(world: &World, value: Value) -> Self {
        let mut packer = Packer::default();
        // SAFETY: all can cross, and each object of the parcel is the packer's alone.
        unsafe {
            let value = packer.detach(world, value, false);
            while let Some(Included { object, is_copy }) = packer.next.take().or_else(|| packer.pending.pop()) {
                replace_children(world, object, |child| packer.detach(world, child, is_copy));
            }
            Self(carry(world, value, Direction::Out).into_raw())
        }
    }

    /// Makes the value this world's.
    #[inline]
    pub fn open(self, world: &World) -> Value {
        // SAFETY: the parcel owns the value and all its parts, and every world of the process has the same classes.
        unsafe { carry(world, Value::from_raw(self.0), Direction::In) }
    }
}

/// Takes a value and all its parts out of the world's heap, or into it.
///
/// # Safety
/// All the parts can cross, and nothing else refers to them.
unsafe fn carry(world: &World, value: Value, direction: Direction) -> Value {
    let mut carrier = Carrier { world, direction, pending: SmallVec::new(), shared: HashMap::default() };
    // SAFETY: as the caller promises. Each reference is replaced once.
    unsafe {
        let carried = carrier.carry(value);
        while let Some(holder) = carrier.pending.pop() {
            replace_children(world, holder, |child| carrier.carry(child));
        }
        carried
    }
}

struct Carrier<'w> {
    world: &'w World,
    direction: Direction,
    /// Those that have been carried, while their children have not.
    pending: SmallVec<[Part; 8]>,
    /// The new place of each part with several references, by its old address.
    shared: HashMap<u64, Part>,
}

impl Carrier<'_> {
    /// # Safety
    /// The value is a part, whose old cell may be gone if another reference has led there.
    unsafe fn carry(&mut self, value: Value) -> Value {
        let (world, raw) = (self.world, value.into_raw());
        // SAFETY: the old cell is looked at only the first time, and the crossing is that of the object's class.
        unsafe {
            let Some(old) = Object::from_value(raw) else { return Value::from_raw(raw) };
            let new = self.shared.get(&old.word()).copied().unwrap_or_else(|| {
                let crossing = crossing(world, old);
                let new = world.heap.carry(old, self.direction, |new, journey| {
                    if let Some(crossing) = crossing {
                        (crossing.travel)(new, journey);
                    }
                });
                if new.count() > 1 {
                    self.shared.insert(old.word(), new);
                }
                if new.class() != class::STRING && !is_exchanged(world, new) {
                    self.pending.push(new);
                }
                new
            });
            let value = Value::from_word(new.word());
            if self.direction == Direction::In { exchange(world, value) } else { value }
        }
    }
}

/// An object of the parcel whose children are still the sender's.
struct Included {
    object: Part,
    is_copy: bool,
}

struct Copied {
    /// Keeps its address from being used again.
    _original: Value,
    copy: Part,
}

#[derive(Default)]
struct Packer {
    /// A flat message never needs more than `next`.
    next: Option<Included>,
    pending: Vec<Included>,
    /// The originals that may be met again, by address.
    copies: HashMap<u64, Copied>,
}

impl Packer {
    /// Exchanges a reference in the sender's world for one in the parcel.
    ///
    /// # Safety
    /// The value can cross, and the result is put in the parcel.
    unsafe fn detach(&mut self, world: &World, value: Value, holder_is_copy: bool) -> Value {
        // SAFETY: the value or the parcel keeps each object alive, and the crossing is that of the original's class.
        unsafe {
            let Some(original) = value.as_object().map(|object| object.unbound()) else { return value };
            let crossing = crossing(world, original);
            if original.count() == 1
                && !original.is_pinned()
                && crossing.is_none_or(|crossing| (crossing.moves)(original))
            {
                self.include(original, false);
                return value;
            }
            if let Some(Copied { copy, .. }) = self.copies.get(&original.word()) {
                return copy.to_value();
            }
            let copied = match crossing {
                Some(crossing) => (crossing.copy)(world, original),
                None => copy_declared(world, &value, original),
            };
            let copy = copied.as_object().expect("the copy of an object is an object").unbound();
            // With only its holder and the holder's copy referring to it, no other path leads here.
            if !(holder_is_copy && original.count() == 2) {
                self.copies.insert(original.word(), Copied { _original: value, copy });
            }
            self.include(copy, true);
            copied
        }
    }

    fn include(&mut self, object: Part, is_copy: bool) {
        if object.class() != class::STRING {
            self.pending.extend(self.next.replace(Included { object, is_copy }));
        }
    }
}

/// A new object of one of the program's classes, which shares the children of `value`, whose object is `original`.
fn copy_declared(world: &World, value: &Value, original: Object) -> Value {
    let size = world.program().class(original.class()).expect("any other class has a crossing").size;
    for (_, child) in fields_of(world, value) {
        child.owned().into_raw();
    }
    // SAFETY: that is the size of the class, and the children have been counted for the copy.
    let copy = unsafe { world.heap.copy_cell(original, size) };
    for mark in [Mark::FINALISED, Mark::FINALISING] {
        if original.is(mark) {
            copy.mark(mark);
        }
    }
    // SAFETY: the value takes over the one reference of a new object.
    unsafe { Value::from_word(copy.word()) }
}

/// Replaces each value that `object` holds.
///
/// # Safety
/// Nothing else is using the object, and `replace` gives an equal value of the same class.
unsafe fn replace_children(world: &World, object: Object, mut replace: impl FnMut(Value) -> Value) {
    // SAFETY: as the caller promises. The fields and the function are those of the object's class.
    unsafe {
        if let Some(class) = world.program().class(object.class()) {
            for field in &class.fields {
                let child = object.field(field);
                if Object::from_value(child).is_some() {
                    object.replace_field(field, replace(Value::from_raw(child)).into_raw());
                }
            }
        } else if let Some(replace_each) = crossing(world, object).and_then(|crossing| crossing.replace_children) {
            replace_each(world, object, &mut replace);
        }
    }
}

fn can_cross(world: &World, object: Object) -> bool {
    world.program().native(object.class()).is_none_or(|descriptor| descriptor.crossing.is_some())
}

/// Visits the children that would cross with `object` and are not strings.
///
/// # Safety
/// As for [`crate::heap::Heap::for_each_child`].
unsafe fn for_each_passenger(world: &World, object: Object, mut visit: impl FnMut(Part)) {
    if !is_exchanged(world, object) {
        // SAFETY: as the caller promises.
        unsafe {
            world.heap.for_each_child(object, |child| {
                if child.class() != class::STRING {
                    visit(child);
                }
            });
        }
    }
}

/// # Safety
/// `root` lives for as long as the result is used.
unsafe fn find_obstacle(world: &World, root: Part) -> Option<Part> {
    let mut seen = HashSet::default();
    let mut pending = Vec::new();
    let mut object = root;
    while can_cross(world, object) {
        // SAFETY: the search changes nothing.
        unsafe {
            for_each_passenger(world, object, |child| {
                if child.count() == 1 || seen.insert(child) {
                    pending.push(child);
                }
            });
        }
        object = pending.pop()?;
    }
    Some(object)
}

/// The shortest way from `root` to `target`, such as `.tail.0[2]`.
///
/// # Safety
/// `root` is alive.
#[cold]
unsafe fn path_to(world: &World, root: Part, target: Part) -> String {
    let mut holders = HashMap::default();
    let mut pending = VecDeque::from([root]);
    while let Some(object) = pending.pop_front().filter(|&object| object != target) {
        if can_cross(world, object) {
            // SAFETY: the search changes nothing.
            unsafe {
                for_each_passenger(world, object, |child| {
                    if child != root && !holders.contains_key(&child) {
                        holders.insert(child, object);
                        pending.push_back(child);
                    }
                });
            }
        }
    }
    let way = std::iter::successors(Some(target), |child| holders.get(child).copied());
    // SAFETY: the root keeps each alive, and only their fields are looked at.
    let way: Vec<_> = way.map(|object| unsafe { object.to_value() }).collect();
    let mut steps: Vec<_> =
        way.array_windows().rev().map(|[child, holder]| step(world, holder, child).unwrap_or_default()).collect();
    if steps.len() > LONGEST_PATH {
        steps.splice(LONGEST_PATH / 2..steps.len() - LONGEST_PATH / 2, [" ... ".to_owned()]);
    }
    steps.concat()
}

fn step(world: &World, holder: &Value, child: &Value) -> Option<String> {
    let Some(class) = world.program().class(holder.class()) else {
        let object = holder.as_object()?;
        // SAFETY: this is the function for the holder's class.
        return unsafe { (crossing(world, object)?.step_to)(object, child) };
    };
    let (index, (name, _)) = fields_of(world, holder).enumerate().find(|(_, (_, value))| **value == *child)?;
    match class.kind {
        ClassKind::Cell { .. } | ClassKind::Frame { .. } => None,
        _ if name.is_empty() => Some(format!(".{index}")),
        _ => Some(format!(".{name}")),
    }
}
