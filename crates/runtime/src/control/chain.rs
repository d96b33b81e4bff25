//! Chains of suspended frames, and the driver that resumes them.

use super::Request;
use super::continuation::{self, DelimiterFrame};
use super::generator::{self, GeneratorFrame, SpliceFrame, WalkFrame};
use super::wait::Wait;
use crate::abi::{TAG_SIGNAL, TAG_YIELDED, Value, class, frame};
use crate::image::{ClassKind, ErrorKind, Field, Image, Repr};
use crate::object::{Native, Object, Payload};
use crate::value::Signal;
use crate::world::World;

/// Continues `frame` with the result of the call that it waited in, which it owns. The result is one of:
///
/// - a value, a failure or `CANCEL`: the frame is spent, and the caller frees its cell;
/// - a value whose tag has `TAG_YIELDED` added: the frame is filled again, with its parent unchanged;
/// - `SUSPEND`: the frames that wait now are linked at the world's capture tail.
pub type Resume = unsafe extern "C" fn(world: *mut World, frame: u64, tag: u64, bits: u64) -> Value;

pub const SUSPEND: Value = Value::signal(crate::abi::SUSPEND);
pub const CANCEL: Value = Value::signal(crate::abi::CANCEL);
/// Recursion that waits at each level uses no native stack, so this is what ends it.
const DEEPEST_CHAIN: usize = 1 << 21;

/// The classes of the frames that the runtime makes itself.
pub mod native_class {
    use crate::abi::{ClassId, class::FIRST_PRIVATE};

    pub const DELIMITER: ClassId = FIRST_PRIVATE;
    pub const GENERATOR: ClassId = FIRST_PRIVATE + 1;
    pub const SPLICE: ClassId = FIRST_PRIVATE + 2;
    pub const WALK: ClassId = FIRST_PRIVATE + 3;
}

/// A frame of the runtime's own. It is `repr(C)` and starts with a [`Link`].
pub trait NativeFrame: Payload {
    /// Acts as a [`Resume`] function does.
    fn resume(world: &mut World, frame: Native<Self>, value: Value) -> Value;
}

/// The place of a native frame's parent.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Link(Option<Object>);

extern "C" fn resume_native<T: NativeFrame>(world: *mut World, frame: u64, tag: u64, bits: u64) -> Value {
    // SAFETY: the driver passes its own world, and does not use it until this returns.
    let world = unsafe { &mut *world };
    T::resume(world, Native::of(Object::from_word(frame).expect("a frame is an object")), Value { tag, bits })
}

extern "C" fn resume_nothing(_: *mut World, _: u64, _: u64, _: u64) -> Value {
    unreachable!("only frames are resumed")
}

/// What the driver needs to know about a class, in one look-up.
pub struct FrameClass {
    resume: Resume,
    pub size: u32,
    pub has_handlers: bool,
    /// Not a frame, but a cell that is copied with the frames that hold it.
    pub per_resumption: bool,
    /// It can be resumed while shared: the program has no such cells, and it is not a delimiter.
    is_self_contained: bool,
    /// The fields that can hold an object.
    pub counted: Box<[Field]>,
}

impl FrameClass {
    /// An entry for each class, from 0.
    pub fn table(image: &Image, resume: &dyn Fn(u32) -> Resume) -> Vec<Self> {
        let mut table: Vec<_> = (0..class::FIRST_OF_PROGRAM).map(|_| Self::plain(resume_nothing, 0)).collect();
        Self::add_native::<DelimiterFrame>(&mut table);
        Self::add_native::<GeneratorFrame>(&mut table);
        Self::add_native::<SpliceFrame>(&mut table);
        Self::add_native::<WalkFrame>(&mut table);
        // It has to end the generator that it was running.
        table[native_class::GENERATOR as usize].has_handlers = true;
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
        table[T::CLASS as usize] = Self::plain(resume_native::<T>, (size_of::<T>() + frame::PARENT as usize) as u32);
    }

    /// The entry for an object's class. It does not borrow the world, and must not outlive it.
    #[inline(always)]
    pub fn of<'a>(world: &World, object: Object) -> &'a Self {
        // SAFETY: the world keeps the table alive, nothing changes it, and it has an entry for every class.
        unsafe { &*world.control.classes.as_ptr().add(object.class() as usize) }
    }
}

#[inline(always)]
fn parent(frame: Object) -> Option<Object> {
    frame.read(frame::PARENT as u32)
}

#[inline(always)]
fn set_parent(frame: Object, parent: Option<Object>) {
    frame.write(frame::PARENT as u32, parent);
}

#[inline(always)]
pub fn has_yielded(result: Value) -> bool {
    result.tag >= TAG_YIELDED
}

/// Frames that each wait for the one before. The chain owns them.
#[derive(Clone, Copy, Default)]
pub struct Chain {
    innermost: Option<Object>,
    /// Meaningless while the chain is empty.
    outermost: Option<Object>,
    depth: usize,
}

impl Chain {
    #[inline]
    pub fn of(frame: Object) -> Self {
        set_parent(frame, None);
        Self { innermost: Some(frame), outermost: Some(frame), depth: 1 }
    }

    /// Innermost first. A frame may be freed once it has been given.
    #[inline]
    pub fn frames(self) -> impl Iterator<Item = Object> {
        std::iter::successors(self.innermost, |&frame| parent(frame))
    }

    /// This chain, returning into `outer`.
    #[inline]
    pub fn above(self, outer: Self) -> Self {
        match (self.innermost.and(self.outermost), outer.innermost) {
            (None, _) => outer,
            (_, None) => self,
            (Some(outermost), next) => {
                set_parent(outermost, next);
                Self { innermost: self.innermost, outermost: outer.outermost, depth: self.depth + outer.depth }
            }
        }
    }

    /// The frames that the suspension in progress has linked.
    #[inline(always)]
    pub fn captured(world: &World) -> Self {
        let Some(innermost) = world.control.captured else { return Self::default() };
        let outermost = Object::from_word(world.capture_tail as u64 - frame::PARENT as u64);
        let mut chain = Self { innermost: Some(innermost), outermost, depth: 1 };
        if outermost != chain.innermost {
            chain.depth = chain.frames().count();
        }
        chain
    }

    /// Resumes the innermost frame with `value`, and each parent with its child's result, until one yields, one
    /// suspends or all are spent. The chain then holds what is left.
    #[inline(always)]
    pub fn drive(&mut self, world: &mut World, mut value: Value) -> Value {
        while let Some(frame) = self.innermost {
            let (class, caller) = (FrameClass::of(world, frame), parent(frame));
            // SAFETY: this is the function that resumes frames of this class, and the chain owns the frame.
            value = unsafe { (class.resume)(world, frame.word(), value.tag, value.bits) };
            if has_yielded(value) {
                break;
            }
            let rest = Self { innermost: caller, outermost: self.outermost, depth: self.depth - 1 };
            if value == SUSPEND {
                *self = Self::captured(world).above(rest);
                if self.depth <= DEEPEST_CHAIN {
                    break;
                }
                value = refuse(world, ErrorKind::StackOverflow, "too many calls or delegations are suspended");
            } else {
                world.heap.free_object(frame, class.size as usize);
                *self = rest;
            }
        }
        value
    }

    /// Drives the chain to its end, throwing `StateError` wherever it would suspend.
    pub fn drive_without_suspending(mut self, world: &mut World, value: Value) -> Value {
        let mut result = self.drive(world, value);
        while result == SUSPEND {
            let refusal = refuse_in_handler(world);
            result = self.drive(world, refusal);
        }
        result
    }

    /// Whether `test` holds for a frame of this chain, or of those inside its delimiters.
    #[inline]
    fn any_frame(mut self, mut test: impl FnMut(Object) -> bool) -> bool {
        let mut nested = Vec::new();
        loop {
            for frame in self.frames() {
                if test(frame) {
                    return true;
                }
                nested.extend(Native::<DelimiterFrame>::cast(frame).map(|frame| frame.inner.chain));
            }
            let Some(next) = nested.pop() else { return false };
            self = next;
        }
    }

    #[inline(always)]
    pub fn has_handlers(self, world: &World) -> bool {
        #[inline(never)]
        fn inside(delimiter: Native<DelimiterFrame>, world: &World) -> bool {
            delimiter.inner.chain.any_frame(|frame| FrameClass::of(world, frame).has_handlers)
        }
        self.frames().any(|frame| {
            FrameClass::of(world, frame).has_handlers || Native::cast(frame).is_some_and(|frame| inside(frame, world))
        })
    }

    pub fn for_each_child(self, world: &World, visit: &mut dyn FnMut(Object)) {
        self.any_frame(|frame| {
            for_each_field(world, frame, visit);
            false
        });
    }

    /// Frees the frames without running them.
    #[inline(always)]
    pub fn discard(self, world: &mut World) {
        self.frames().for_each(|frame| world.destroy(frame));
    }

    /// Resumes a chain of one frame that stays as it is, which saves copying it. None for any other chain.
    #[inline(always)]
    pub fn resume_shared(self, world: &mut World, value: Value) -> Option<Value> {
        let frame = self.innermost.filter(|_| self.depth == 1)?;
        let class = Some(FrameClass::of(world, frame)).filter(|class| class.is_self_contained)?;
        // SAFETY: this is the function that resumes frames of this class, and the continuation keeps the frame alive.
        Some(unsafe { (class.resume)(world, frame.word() | frame::SHARED, value.tag, value.bits) })
    }

    /// Makes the chain a copy of itself. The original frames stay with their owner.
    #[inline(always)]
    pub fn duplicate(&mut self, world: &mut World) {
        let mut cells = Vec::new();
        let mut delimiters = Vec::new();
        self.duplicate_frames(world, &mut cells, &mut delimiters);
        while let Some(mut delimiter) = delimiters.pop() {
            delimiter.inner.chain.duplicate_frames(world, &mut cells, &mut delimiters);
        }
    }

    #[inline(always)]
    fn duplicate_frames(
        &mut self,
        world: &mut World,
        cells: &mut Vec<(Object, Object)>,
        delimiters: &mut Vec<Native<DelimiterFrame>>,
    ) {
        let mut copies = Self::default();
        for frame in self.frames() {
            let class = FrameClass::of(world, frame);
            let copy = super::copy_cell(world, frame, class.size);
            for field in &class.counted {
                match copy.field(field).as_object() {
                    Some(cell) if FrameClass::of(world, cell).per_resumption => {
                        copy.replace_field(field, continuation::copy_variable(world, cell, cells).into());
                    }
                    Some(child) => _ = child.retain(),
                    None => {}
                }
            }
            delimiters.extend(Native::cast(copy));
            copies = copies.above(Self::of(copy));
        }
        *self = copies;
    }
}

/// Visits the objects that one frame holds, apart from other frames.
pub fn for_each_field(world: &World, frame: Object, visit: &mut dyn FnMut(Object)) {
    match generator::held_by(frame) {
        Some(generator) => visit(generator.object()),
        None => {
            let fields = FrameClass::of(world, frame).counted.iter();
            fields.filter_map(|field| frame.field(field).as_object()).for_each(visit);
        }
    }
}

/// Starts a suspension.
#[inline(always)]
pub fn suspend(world: &mut World, request: Request) -> Signal {
    world.control.request = request;
    world.control.captured = None;
    world.capture_tail = (&raw mut world.control.captured).cast();
    Signal::SUSPEND
}

/// Passes on a suspension whose frames have been taken, with `frame` standing for them.
#[inline]
pub fn restart_capture(world: &mut World, frame: Object) -> Value {
    world.control.captured = None;
    world.capture_tail = (&raw mut world.control.captured).cast();
    capture(world, frame)
}

/// Links one more frame to the suspension in progress, as compiled code does.
#[inline]
pub fn capture(world: &mut World, frame: Object) -> Value {
    set_parent(frame, None);
    // SAFETY: during a suspension the tail points to the head of the capture, or into the frame last linked.
    unsafe { world.capture_tail.write(frame.word()) };
    world.capture_tail = (frame.word() + frame::PARENT as u64) as *mut u64;
    SUSPEND
}

/// Drops the request of the suspension in progress, and gives the failure to resume its frames with.
#[cold]
pub fn refuse(world: &mut World, kind: ErrorKind, message: &str) -> Value {
    std::mem::take(&mut world.control.request).abandon(world);
    world.throw(kind, message).into()
}

/// What a handler that has begun to suspend is resumed with.
pub fn refuse_in_handler(world: &mut World) -> Value {
    if let Request::Wait(Wait::Pause) = world.control.request {
        return Value::NULL;
    }
    refuse(world, ErrorKind::StateError, "a `cleanup` or `fini` handler cannot wait or shift")
}

/// Whether a nested drive would start below the world's stack limit.
#[inline(always)]
pub fn stack_is_full(world: &World) -> bool {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    (marker.as_ptr() as u64) < world.stack_limit
}

#[cold]
pub fn stack_overflow(world: &mut World) -> Signal {
    world.throw(ErrorKind::StackOverflow, "generators, continuations or tasks are nested too deeply")
}

/// Gives up a result, which may be a failure.
#[inline]
pub fn release_result(world: &mut World, result: Value) {
    world.release(if result.tag == TAG_SIGNAL { Value::word(result.bits) } else { result });
}
