//! Native classes: Rust types whose values are objects. All that the runtime does with such an object, it does through
//! the [`Descriptor`] that is derived from the type's [`Native`] declaration.

use super::{Counted, Handle, Value, World};
use crate::heap::{Heap, Journey, Object, Reclaim, Visit};
use meguru_abi::{ClassId, NativeClass};
use std::marker::PhantomData;

/// Declares a native class. Releasing an object drops its content.
pub trait Native: Sized + 'static {
    /// What `type_name()` gives, and messages show.
    const NAME: &'static str;
    /// Programs can name it as a type, and a `box` of that name in the library's Hako adds methods to it.
    const PUBLIC: bool = false;
    /// A program can tell when one is dropped, as with an open file. So it lives exactly as long as the language says.
    const OBSERVABLE: bool = false;
    /// How it crosses to another world, if it can.
    const SENDING: Option<Sending<Self>> = None;
    /// How the cycle collector sees into it. Without this, what it holds lives as long as it does, cycles included.
    const TRACING: Option<Tracing<Self>> = None;
    /// What `==` does, with this on either side. Without it, that is identity. The compiler may settle a comparison
    /// with a value of another class by itself, as unequal.
    const EQUALS: Option<fn(&Self, &Value) -> bool> = None;
    /// The text of one that is met again within its own text.
    const TEXT_OF_CYCLE: Option<&'static str> = None;

    /// Appends what `print` shows. A text with values in it is written in pieces, numbered from 0: each piece but the
    /// last gives the value that follows it.
    fn text(&self, out: &mut String, _piece: usize) -> Option<Value> {
        out.extend([Self::NAME, "()"]);
        None
    }
}

/// A native class that has been given its number.
///
/// # Safety
/// In every program, the descriptor at this number is that of this type.
pub unsafe trait Class: Native {
    const ID: ClassId;
}

/// Content that can be on a cycle.
///
/// # Safety
/// `trace` visits only references that the content owns, each at most once, and the same ones each time. Dropping the
/// content does nothing with them but release them, since on a cycle they may be dead already.
pub unsafe trait Trace: 'static {
    /// Visits the children that could lead back to it, and gives the number of places that it looked at.
    ///
    /// # Safety
    /// `visit` changes nothing but headers. Counts are wrong meanwhile, so no handle may be cloned or dropped.
    unsafe fn trace(&self, visit: Visit) -> usize;

    /// It is a frame, which is traced only by the holder of its chain.
    const IS_PART: bool = false;

    /// Is called on finding it unreachable, and may make its children reachable again. It must free nothing.
    const RESCUE: Option<fn(&Self)> = None;
}

/// Content that holds handles, or is tied to its world, and can cross all the same.
///
/// # Safety
/// Once its children have been replaced, nothing in the content belongs to the sender's thread. A child that may be
/// unable to cross is one that the class traces.
pub unsafe trait Carry: Sized {
    /// An object that only the message holds goes as it is, and is not copied.
    const MOVES: bool = true;
    /// Exchanges an object that has arrived for the one that stands for it in this world. Its children do not cross.
    const ARRIVAL: Option<Arrival<Self>> = None;

    /// A new one that shares its children.
    fn copy(&self, world: &World) -> Self;

    /// Replaces each value that it holds by an equal one, of the same class.
    ///
    /// # Safety
    /// `replace` gives such a value.
    unsafe fn replace_children(&mut self, world: &World, replace: &mut dyn FnMut(Value) -> Value);

    /// Takes along what it has from the heap, as it leaves a world or enters one.
    ///
    /// # Safety
    /// The journey is that of this object.
    unsafe fn travel(&mut self, _journey: &Journey) {}

    /// How a program gets from it to `child`, such as `[2]`, for a message.
    fn step_to(&self, _child: &Value) -> Option<String> {
        None
    }
}

pub type Arrival<T> = fn(Handle<T>, &World) -> Handle<T>;

/// The part of a descriptor that takes an object across. Each function takes an object of that class.
#[derive(Clone, Copy)]
pub(crate) struct Crossing {
    /// Whether one that only the message holds may go as it is.
    pub moves: unsafe fn(Object) -> bool,
    pub copy: unsafe fn(&World, Object) -> Value,
    /// None if it has no children. Nothing else may be using the object.
    pub replace_children: Option<ReplaceChildren>,
    pub travel: unsafe fn(Object, &Journey),
    pub step_to: unsafe fn(Object, &Value) -> Option<String>,
    pub arrival: Option<unsafe fn(&World, Value) -> Value>,
}

type ReplaceChildren = unsafe fn(&World, Object, &mut dyn FnMut(Value) -> Value);

/// # Safety
/// The object is of `T`'s class.
#[inline(always)]
unsafe fn content<T>(object: Object<'_>) -> &T {
    // SAFETY: as the caller promises.
    unsafe { &*Handle::<T>::content(object) }
}

pub struct Sending<T>(Crossing, PhantomData<fn(T) -> T>);

impl<T: Class + Clone + Send> Sending<T> {
    /// It moves if only the message holds it, and is cloned otherwise.
    pub const CLONE: Option<Self> = Some(Self(
        Crossing {
            moves: |_| true,
            // SAFETY: a descriptor is given only objects of its class.
            copy: |world, object| Handle::new(world, unsafe { content::<T>(object) }.clone()).into(),
            replace_children: None,
            travel: |_, _| {},
            step_to: |_, _| None,
            arrival: None,
        },
        PhantomData,
    ));
}

impl<T: Class + Carry> Sending<T> {
    pub const CARRY: Option<Self> = Some(Self(
        Crossing {
            moves: |_| T::MOVES,
            // SAFETY: a descriptor is given only objects of its class.
            copy: |world, object| Handle::new(world, unsafe { content::<T>(object) }.copy(world)).into(),
            // SAFETY: as above, and nothing else is using the object.
            replace_children: Some(|world, object, replace| unsafe {
                (*Handle::<T>::content(object)).replace_children(world, replace)
            }),
            // SAFETY: as above.
            travel: |object, journey| unsafe { (*Handle::<T>::content(object)).travel(journey) },
            // SAFETY: as for `copy`.
            step_to: |object, child| unsafe { content::<T>(object) }.step_to(child),
            arrival: match T::ARRIVAL {
                Some(_) => Some(|world, value| match (value.into_handle(), T::ARRIVAL) {
                    (Ok(handle), Some(arrive)) => arrive(handle, world).into(),
                    _ => unreachable!("a descriptor is given only objects of its class"),
                }),
                None => None,
            },
        },
        PhantomData,
    ));
}

pub struct Tracing<T> {
    trace: unsafe fn(Object, Visit) -> usize,
    is_part: bool,
    rescue: Option<unsafe fn(Object)>,
    class: PhantomData<fn(T) -> T>,
}

impl<T: Trace> Tracing<T> {
    pub const TRACE: Option<Self> = Some(Self {
        // SAFETY: a descriptor is given only objects of its class, and the heap keeps the contract of `trace`.
        trace: |object, visit| unsafe { content::<T>(object).trace(visit) },
        is_part: T::IS_PART,
        rescue: match T::RESCUE {
            // SAFETY: a descriptor is given only objects of its class.
            Some(_) => Some(|object| T::RESCUE.map_or((), |rescue| rescue(unsafe { content(object) }))),
            None => None,
        },
        class: PhantomData,
    });
}

/// A native class, with its type erased. Each function takes an object of that class.
#[derive(Clone, Copy)]
pub struct Descriptor {
    /// What the compiler is told.
    pub class: NativeClass,
    pub(crate) reclaim: Reclaim,
    pub(crate) crossing: Option<Crossing>,
    pub(crate) equals: Option<unsafe fn(Object, &Value) -> bool>,
    pub(crate) text: unsafe fn(Object, &mut String, usize) -> Option<Value>,
    pub(crate) text_of_cycle: Option<&'static str>,
}

impl Descriptor {
    pub const fn of<T: Class>() -> Self {
        // SAFETY: a descriptor is given only objects of its class, and this function only dead ones.
        let release: unsafe fn(&Heap, Object) = |heap, object| drop(unsafe { Handle::<T>::free(heap, object) });
        let reclaim = match T::TRACING {
            Some(Tracing { trace, is_part, rescue, .. }) => Reclaim { release, trace: Some(trace), is_part, rescue },
            None => Reclaim::of_leaf(release),
        };
        let crossing = match T::SENDING {
            Some(Sending(crossing, _)) => Some(crossing),
            None => None,
        };
        let equals: unsafe fn(Object, &Value) -> bool =
            // SAFETY: a descriptor is given only objects of its class.
            |object, other| T::EQUALS.is_some_and(|equals| equals(unsafe { content(object) }, other));
        Self {
            class: NativeClass {
                name: T::NAME,
                public: T::PUBLIC,
                observable: T::OBSERVABLE,
                sendable: crossing.is_some(),
                has_equality: T::EQUALS.is_some(),
            },
            reclaim,
            crossing,
            equals: if T::EQUALS.is_some() { Some(equals) } else { None },
            // SAFETY: as above.
            text: |object, out, piece| unsafe { content::<T>(object) }.text(out, piece),
            text_of_cycle: T::TEXT_OF_CYCLE,
        }
    }

    /// For a class whose values are not objects.
    pub(crate) const fn immediate(name: &'static str) -> Self {
        Self {
            class: NativeClass { name, public: false, observable: false, sendable: true, has_equality: false },
            reclaim: Reclaim::of_leaf(|_, _| unreachable!("the class has no objects")),
            crossing: None,
            equals: None,
            text: |_, _, _| unreachable!("the class has no objects"),
            text_of_cycle: None,
        }
    }
}

impl Object<'_> {
    /// A reference of its own.
    ///
    /// # Safety
    /// The object is a value of the language, and not a frame.
    #[inline]
    pub unsafe fn to_value(self) -> Value {
        self.add_references(1);
        // SAFETY: the reference has just been counted.
        unsafe { Value::from_raw(meguru_abi::Value { tag: meguru_abi::TAG_WORD, bits: self.word() }) }
    }
}

/// Numbers classes, and defines `CLASSES`, the list of their descriptors.
///
/// The numbers must be those of the descriptors' places in the table that programs are given.
#[macro_export]
macro_rules! numbered_classes {
    ($($type:ty = $id:expr),* $(,)?) => {
        $(
            // SAFETY: `Program::new` is given each descriptor of `CLASSES` at its number.
            unsafe impl $crate::Class for $type {
                const ID: $crate::abi::ClassId = $id;
            }
        )*
        pub const CLASSES: &[($crate::abi::ClassId, $crate::Descriptor)] = &[$(($id, $crate::Descriptor::of::<$type>())),*];
    };
}
