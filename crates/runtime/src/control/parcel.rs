//! Cuts a value loose from its world, so that another can take it.
//!
//! What only the message holds is moved, and the rest is copied, object by object: a unique array stays where it is
//! even if a shared string travels beside it.

use super::peer::{self, Peer};
use crate::abi::{Value, class};
use crate::array::Array;
use crate::failure::{Error, Failure};
use crate::image::{ClassKind, ErrorKind};
use crate::map::Map;
use crate::object::{Native, Object, flag};
use crate::record::OpenRecord;
use crate::string::Str;
use crate::text;
use crate::value::Outcome;
use crate::world::World;
use foldhash::{HashMap, HashSet};
use std::collections::VecDeque;

/// A world frees what it receives into its own lists. After this many objects it lets the senders have those cells.
const OBJECTS_PER_SHARING: usize = 1 << 16;
/// A longer path is shown by its two ends.
const LONGEST_PATH: usize = 12;

/// A value whose objects no world refers to. It has to be opened or discarded.
pub struct Parcel {
    value: Value,
    objects: usize,
    notes: Option<Box<Notes>>,
}

/// What the receiver has to do, in the rare case that there is anything.
#[derive(Default)]
struct Notes {
    /// Every cycle passes through one of these.
    suspects: Vec<Object>,
    /// The objects that hold world handles, which the receiver exchanges for its own.
    handle_holders: Vec<Object>,
}

// SAFETY: packing leaves no other reference to these objects, and any world may free any cell.
unsafe impl Send for Parcel {}

impl Parcel {
    /// Takes over `value`. An error's path to what cannot cross starts with `root`.
    #[inline]
    pub fn pack(world: &mut World, value: Value, root: &str) -> Outcome<Self> {
        let Some(object) = value.as_object() else { return Ok(Self { value, objects: 0, notes: None }) };
        let Some(obstacle) = find_obstacle(world, object) else { return Ok(Self::pack_checked(world, value)) };
        let (path, kind) = (path_to(world, object, obstacle), world.program.type_name(obstacle.class()));
        let kind = if obstacle.class() == class::HANDLE { "file, socket or process" } else { kind };
        let message = format!("`{root}{path}` is a {kind}, which cannot cross to another world");
        world.release(value);
        Err(world.throw(ErrorKind::SendError, message))
    }

    /// Takes over a value that is known to be able to cross.
    pub fn pack_checked(world: &mut World, value: Value) -> Self {
        let mut packer = Packer::default();
        let value = packer.detach(world, value, false);
        while let Some((object, is_copy)) = packer.next.take().or_else(|| packer.pending.pop()) {
            let mut holds_handle = false;
            replace_children(world, object, |world, child| {
                holds_handle |= Native::<Peer>::cast(child).is_some();
                packer.detach(world, child, is_copy)
            });
            if holds_handle {
                packer.notes.get_or_insert_default().handle_holders.push(object);
            }
        }
        packer.copies.into_keys().for_each(|original| world.release(original));
        Self { value, objects: packer.objects, notes: packer.notes }
    }

    /// Makes the value this world's.
    #[inline]
    pub fn open(self, world: &mut World) -> Value {
        if self.objects == 0 {
            return self.value;
        }
        let adopt =
            |world: &mut World, value| Native::cast(value).map_or(value, |peer| peer::adopt(world, peer).into());
        if let Some(notes) = self.notes {
            notes.handle_holders.into_iter().for_each(|holder| replace_children(world, holder, adopt));
            notes.suspects.into_iter().for_each(|object| world.add_suspect(object));
            // The receiver may store nothing, and so never give the collector its turn.
            world.control.neighbours.has_new_suspects = true;
        }
        world.control.neighbours.adopted += self.objects;
        if world.control.neighbours.adopted >= OBJECTS_PER_SHARING {
            world.control.neighbours.adopted = 0;
            world.heap.share_free_cells();
        }
        adopt(world, self.value)
    }

    pub fn discard(self, world: &mut World) {
        let value = self.open(world);
        world.release(value);
    }
}

#[derive(Default)]
struct Packer {
    /// Objects of the parcel whose children are still the sender's, and whether each is a copy. A flat message never
    /// needs more than `next`.
    next: Option<(Object, bool)>,
    pending: Vec<(Object, bool)>,
    /// The originals that may be met again, counted, with their copies.
    copies: HashMap<Object, Object>,
    objects: usize,
    notes: Option<Box<Notes>>,
}

impl Packer {
    /// Exchanges a reference in the sender's world for one in the parcel.
    fn detach(&mut self, world: &mut World, value: Value, holder_is_copy: bool) -> Value {
        let Some(original) = value.as_object() else { return value };
        if can_move(original) {
            return self.include(original, false);
        }
        if let Some(copy) = self.copies.get(&original) {
            world.release(original);
            return copy.retain().into();
        }
        let copy = shallow_copy(world, original);
        if original.has(flag::SUSPECTED) && original.class() != class::WORLD {
            self.notes.get_or_insert_default().suspects.push(copy);
        }
        // With only its holder and the holder's copy referring to it, no other path leads here.
        if holder_is_copy && original.count() == 2 {
            world.release(original);
        } else {
            self.copies.insert(original, copy);
        }
        self.include(copy, true)
    }

    fn include(&mut self, object: Object, is_copy: bool) -> Value {
        self.objects += 1;
        if object.class() != class::STRING {
            self.pending.extend(self.next.replace((object, is_copy)));
        }
        object.into()
    }
}

fn can_move(object: Object) -> bool {
    object.count() == 1
        && match object.class() {
            class::STRING => Str::from_word(object.word()).owns_its_bytes(),
            class::WORLD => false,
            _ => !object.has(flag::SUSPECTED | flag::WEAKLY_HELD),
        }
}

/// A new object that shares the children of `original`.
fn shallow_copy(world: &mut World, original: Object) -> Object {
    let copy: Value = match original.class() {
        class::STRING => Str::new(world, &Str::from_word(original.word())).into(),
        class::ARRAY => {
            let array = Native::<Array>::of(original);
            array.slice(world, 0..array.len()).into()
        }
        class::MAP => Native::<Map>::of(original).copy(world).into(),
        class::WORLD => peer::copy_for_message(world, Native::of(original)).into(),
        class::ERROR => {
            let error = Native::<Error>::of(original);
            Native::new(world, Error { kind: error.kind, message: error.message.retain() }).into()
        }
        class::FAILURE => Value::word(super::task::rethrow(world, Native::of(original)).0),
        class::OPEN_RECORD => {
            let record = Native::<OpenRecord>::of(original);
            let fields = record.fields.iter().map(|(name, value)| (name.clone(), value.retain())).collect();
            Native::new(world, OpenRecord { fields }).into()
        }
        class => {
            let class = world.class(class);
            let copy = super::copy_cell(world, original, class.size);
            copy.set(original.flags() & (flag::FINALISED | flag::FINALISING));
            class.fields.iter().for_each(|field| _ = copy.field(field).retain());
            copy.into()
        }
    };
    copy.as_object().expect("the copy of an object is an object")
}

/// Replaces each value that `object` holds by an equal one.
fn replace_children(world: &mut World, object: Object, mut replace: impl FnMut(&mut World, Value) -> Value) {
    match object.class() {
        class::ARRAY => {
            let mut array = Native::<Array>::of(object);
            for index in 0..array.traced_length() {
                let element = replace(world, array.get(index).unwrap_or_default());
                array.replace(world, index, element);
            }
        }
        class::MAP => Native::<Map>::of(object).replace_each(|value| replace(world, value)),
        class::ERROR => {
            let mut error = Native::<Error>::of(object);
            error.message = Str::from_word(replace(world, error.message.into()).bits);
        }
        class::FAILURE => {
            let mut failure = Native::<Failure>::of(object);
            failure.value = replace(world, failure.value);
            failure.replaced = failure.replaced.and_then(|earlier| Native::cast(replace(world, earlier.into())));
        }
        class::OPEN_RECORD => {
            Native::<OpenRecord>::of(object).fields.iter_mut().for_each(|field| field.1 = replace(world, field.1));
        }
        class @ class::FIRST_OF_PROGRAM.. => {
            for field in &world.class(class).fields {
                if let Some(child) = object.field(field).as_object() {
                    object.replace_field(field, replace(world, child.into()));
                }
            }
        }
        _ => {}
    }
}

fn can_cross(object: Object) -> bool {
    use class::{ARRAY, ERROR, FAILURE, FIRST_OF_PROGRAM, MAP, OPEN_RECORD, STRING, WORLD};
    matches!(object.class(), STRING | ARRAY | MAP | ERROR | FAILURE | OPEN_RECORD | WORLD | FIRST_OF_PROGRAM..)
}

/// Visits the children that would cross with `object` and are not strings.
fn for_each_passenger(world: &World, object: Object, mut visit: impl FnMut(Object)) {
    let mut visit = |child: Object| {
        if child.class() != class::STRING {
            visit(child);
        }
    };
    match object.class() {
        class::WORLD => {}
        class if world.program.is_control(class) => super::chain::for_each_field(world, object, &mut visit),
        _ => world.for_each_child(object, visit),
    }
}

fn find_obstacle(world: &World, root: Object) -> Option<Object> {
    let mut seen = HashSet::default();
    let mut pending = Vec::new();
    let mut object = root;
    while can_cross(object) {
        for_each_passenger(world, object, |child| {
            if child.count() == 1 || seen.insert(child) {
                pending.push(child);
            }
        });
        object = pending.pop()?;
    }
    Some(object)
}

/// The shortest way from `root` to `target`, such as `.tail.0[2]`.
#[cold]
fn path_to(world: &World, root: Object, target: Object) -> String {
    let mut holders = HashMap::default();
    let mut pending = VecDeque::from([root]);
    while let Some(object) = pending.pop_front().filter(|&object| object != target) {
        if can_cross(object) {
            for_each_passenger(world, object, |child| {
                if child != root && !holders.contains_key(&child) {
                    holders.insert(child, object);
                    pending.push_back(child);
                }
            });
        }
    }
    let way: Vec<_> = std::iter::successors(Some(target), |child| holders.get(child).copied()).collect();
    let mut steps: Vec<_> = way.windows(2).rev().map(|pair| step(world, pair[1], pair[0].into())).collect();
    if steps.len() > LONGEST_PATH {
        steps.splice(LONGEST_PATH / 2..steps.len() - LONGEST_PATH / 2, [" ... ".to_owned()]);
    }
    steps.concat()
}

fn step(world: &World, holder: Object, child: Value) -> String {
    let step = match holder.class() {
        class::ARRAY => {
            Native::<Array>::of(holder).iter().position(|element| element == child).map(|index| format!("[{index}]"))
        }
        class::MAP => Native::<Map>::of(holder).entries().find(|entry| entry.1 == child).map(|(key, _)| {
            let mut text = String::new();
            text::append(world, &mut text, key.into());
            format!("[{text:?}]")
        }),
        class::OPEN_RECORD => {
            let record = Native::<OpenRecord>::of(holder);
            record.fields.iter().find(|field| field.1 == child).map(|field| format!(".{}", field.0))
        }
        class => world.program.class(class).and_then(|class| {
            let (index, field) = class.fields.iter().enumerate().find(|(_, field)| holder.field(field) == child)?;
            match class.kind {
                ClassKind::Cell { .. } | ClassKind::Frame { .. } => None,
                _ if field.name.is_empty() => Some(format!(".{index}")),
                _ => Some(format!(".{}", field.name)),
            }
        }),
    };
    step.unwrap_or_default()
}
