//! Frames: suspended calls of the program, and the runtime's own that stand between them.

use crate::chain;
use crate::continuation::DelimiterFrame;
use crate::control::Scheduled;
use crate::generator::{GeneratorFrame, SpliceFrame, WalkFrame};
use crate::reply::Reply;
use crate::sharing::SharedRest;
use meguru_abi::image::{ClassKind, Field, Image, Repr};
use meguru_abi::signature::Ty;
use meguru_abi::{self as abi, header};
use meguru_core::{Argument, Class, Counted, Handle, Object, Parameter, Value, World};
use std::cell::Cell;

/// Continues `frame` with the result of the call that it waited in, which it owns. The result is one of:
///
/// - a value, a failure or `CANCEL`: the frame is spent, and the caller frees its cell;
/// - a value whose tag has `TAG_YIELDED` added: the frame is filled again, with its parent unchanged;
/// - `SUSPEND`: the frames that wait now are linked at the world's capture tail.
pub type Resume = unsafe extern "C" fn(world: *const World, frame: u64, tag: u64, bits: u64) -> abi::Value;

/// The only reference to a frame that is in no chain. Dropping it frees the frame without running it.
pub struct Frame(Value);

impl Frame {
    /// # Safety
    /// The value is the only reference to such a frame.
    #[inline(always)]
    pub unsafe fn from_value(frame: Value) -> Self {
        Self(frame)
    }

    #[inline(always)]
    pub fn native<T: NativeFrame>(world: &World, content: T) -> Self {
        Self(Handle::new(world, content).into())
    }

    pub fn into_value(self) -> Value {
        self.0
    }

    /// For the chain that takes it over.
    #[inline(always)]
    pub fn into_object(self) -> Object<'static> {
        // SAFETY: a frame is an object, whose reference is never released from here on.
        unsafe { Object::from_word(self.0.into_raw().bits).unwrap_unchecked() }
    }
}

// SAFETY: a frame is passed as its address.
unsafe impl Parameter for Frame {
    type Abi = u64;
    const TY: Ty = Ty::Frame;
    const OWNED: bool = true;
}

impl Argument<'_> for Frame {
    #[inline(always)]
    unsafe fn from_abi(frame: &u64) -> Self {
        // SAFETY: generated code gives up a frame that has not started.
        Self(unsafe { Value::from_word(*frame) })
    }
}

/// The place of a native frame's parent.
#[derive(Default)]
#[repr(transparent)]
pub struct Parent(Cell<Option<Object<'static>>>);

pub enum Resumed<T> {
    Spent(Reply),
    /// It has yielded or suspended, and will be resumed again.
    Kept(T, Reply),
}

/// A frame of the runtime's own.
///
/// # Safety
/// It is `repr(C)` and starts with a [`Parent`], which `resume` leaves as it is.
pub unsafe trait NativeFrame: Class {
    fn resume(self, world: &World, reply: Reply) -> Resumed<Self>;
}

unsafe extern "C" fn resume_native<T: NativeFrame>(world: *const World, frame: u64, tag: u64, bits: u64) -> abi::Value {
    // SAFETY: the driver passes its world, a frame of this class and a reply that it owned. The content is moved out of
    // the cell, and either put back or left for the cell alone to be freed, as `Resume` says.
    unsafe {
        let (world, frame) = (&*world, Object::from_word(frame).unwrap_unchecked());
        match frame.read::<T>(header::SIZE as u32).resume(world, Reply::from_raw(abi::Value { tag, bits })) {
            Resumed::Spent(reply) => {
                if reply.is_suspend() {
                    world.heap.free_object(frame);
                }
                reply.into_raw()
            }
            Resumed::Kept(content, reply) => {
                frame.write(header::SIZE as u32, content);
                if reply.is_suspend() {
                    chain::capture(world, Frame(Value::from_word(frame.word())));
                }
                reply.into_raw()
            }
        }
    }
}

extern "C" fn resume_nothing(_: *const World, _: u64, _: u64, _: u64) -> abi::Value {
    unreachable!("only frames are resumed")
}

/// What the driver needs to know about a class, in one look-up.
pub struct FrameClass {
    pub resume: Resume,
    pub size: u32,
    pub has_handlers: bool,
    /// Not a frame, but a cell that is copied with the frames that hold it.
    pub per_resumption: bool,
    /// It can be resumed while shared: the program has no such cells, and it is not a delimiter.
    pub is_self_contained: bool,
    /// The fields that can hold an object.
    pub counted: Box<[Field]>,
}

impl FrameClass {
    /// An entry for each class, from 0.
    pub fn table(image: &Image, natives: usize, resume: &dyn Fn(u32) -> Resume) -> Vec<Self> {
        let mut table: Vec<_> = (0..natives).map(|_| Self::plain(resume_nothing, 0)).collect();
        Self::add_native::<DelimiterFrame>(&mut table);
        Self::add_native::<GeneratorFrame>(&mut table);
        Self::add_native::<SpliceFrame>(&mut table);
        Self::add_native::<WalkFrame>(&mut table);
        Self::add_native::<SharedRest>(&mut table);
        let shared_rest = &mut table[SharedRest::ID as usize];
        shared_rest.is_self_contained = true;
        shared_rest.counted = [Field { name: "owner".into(), offset: SharedRest::OWNER, repr: Repr::Word }].into();
        // It has to end the generator that it was running.
        table[GeneratorFrame::ID as usize].has_handlers = true;
        let is_self_contained =
            !image.classes.iter().any(|class| matches!(class.kind, ClassKind::Cell { per_resumption: true }));
        table.extend(image.classes.iter().map(|class| {
            let plain = Self::plain(resume_nothing, class.size);
            let counted = class.fields.iter().filter(|field| matches!(field.repr, Repr::Word | Repr::Pair)).cloned();
            match class.kind {
                ClassKind::Frame { resume: function, has_handlers } => Self {
                    resume: resume(function),
                    has_handlers,
                    is_self_contained,
                    counted: counted.collect(),
                    ..plain
                },
                ClassKind::Cell { per_resumption } => Self { per_resumption, counted: counted.collect(), ..plain },
                _ => plain,
            }
        }));
        table
    }

    fn plain(resume: Resume, size: u32) -> Self {
        Self {
            resume,
            size,
            has_handlers: false,
            per_resumption: false,
            is_self_contained: false,
            counted: Box::default(),
        }
    }

    fn add_native<T: NativeFrame>(table: &mut [Self]) {
        table[T::ID as usize] = Self::plain(resume_native::<T>, Handle::<T>::SIZE as u32);
    }

    #[inline(always)]
    pub fn of<'a>(world: &'a World, object: Object) -> &'a Self {
        // SAFETY: the table has an entry for every class.
        unsafe { world.control().classes.get_unchecked(object.class() as usize) }
    }
}
