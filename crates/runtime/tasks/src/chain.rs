//! Chains of suspended frames, and the driver that resumes them.

use crate::continuation::DelimiterFrame;
use crate::control::{Request, Scheduled, fill};
use crate::frame::{Frame, FrameClass};
use crate::reply::Reply;
use crate::wait::Wait;
use meguru_abi::{self as abi, TAG_WORD, frame};
use meguru_core::{Counted, ErrorKind, Object, Peek, Signal, Visit, World};

/// Recursion that waits at each level uses no native stack, so this is what ends it.
const DEEPEST_CHAIN: usize = 1 << 21;

/// A frame that a chain owns.
type Linked = Object<'static>;

/// # Safety
/// The object is a frame in a chain, which keeps its parent alive.
#[inline(always)]
pub unsafe fn parent(frame: Object) -> Option<Linked> {
    // SAFETY: every frame has this word.
    unsafe { frame.read(frame::PARENT as u32) }
}

/// # Safety
/// The object is a frame.
#[inline(always)]
unsafe fn set_parent(frame: Object, parent: Option<Linked>) {
    // SAFETY: every frame has this word.
    unsafe { frame.write(frame::PARENT as u32, parent) }
}

/// Innermost first. A frame may be freed once it has been given.
///
/// # Safety
/// `innermost` starts a chain, whose other frames stay until they have been given.
#[inline(always)]
unsafe fn frames_from(innermost: Option<Object<'_>>) -> impl Iterator<Item = Object<'_>> {
    // SAFETY: as the caller promises.
    std::iter::successors(innermost, |&frame| unsafe { parent(frame) })
}

/// Frames that each wait for the one before. The chain owns them, and has to be driven to its end or discarded.
#[derive(Default)]
pub struct Chain {
    innermost: Option<Linked>,
    /// Meaningless while the chain is empty.
    outermost: Option<Linked>,
    depth: usize,
}

/// The copies that one resumption has made of variables, by the address of the original.
type CopiedVariables = Vec<(u64, Linked)>;

impl Chain {
    #[inline]
    pub fn of(frame: Frame) -> Self {
        // SAFETY: it is a frame, and is now the chain's.
        unsafe { Self::of_object(frame.into_object()) }
    }

    #[inline(always)]
    unsafe fn of_object(frame: Linked) -> Self {
        // SAFETY: the caller passes a frame.
        unsafe { set_parent(frame, None) };
        Self { innermost: Some(frame), outermost: Some(frame), depth: 1 }
    }

    #[inline(always)]
    fn frames(&self) -> impl Iterator<Item = Object<'_>> {
        // SAFETY: the chain keeps its frames while it is borrowed.
        unsafe { frames_from(self.innermost) }
    }

    /// This chain, returning into `outer`.
    #[inline]
    pub fn above(self, outer: Self) -> Self {
        match (self.innermost.and(self.outermost), outer.innermost) {
            (None, _) => outer,
            (_, None) => self,
            (Some(outermost), next) => {
                // SAFETY: it is a frame of this chain.
                unsafe { set_parent(outermost, next) };
                Self { innermost: self.innermost, outermost: outer.outermost, depth: self.depth + outer.depth }
            }
        }
    }

    /// Takes the frames that the suspension in progress has linked.
    #[inline(always)]
    pub fn captured(world: &World) -> Self {
        let Some(innermost) = world.control().captured.take() else { return Self::default() };
        // SAFETY: once a frame has been linked, the tail points into the last.
        let outermost =
            unsafe { Object::from_word(world.shared_words().capture_tail.get() as u64 - frame::PARENT as u64) };
        let mut chain = Self { innermost: Some(innermost), outermost, depth: 1 };
        if outermost != chain.innermost {
            chain.depth = chain.frames().count();
        }
        chain
    }

    /// Resumes the innermost frame with `reply`, and each parent with its child's result, until one yields, one
    /// suspends or all are spent. The chain then holds what is left.
    #[inline(always)]
    pub fn drive(&mut self, world: &World, mut reply: Reply) -> Reply {
        while let Some(frame) = self.innermost {
            // SAFETY: the chain owns the frame.
            let (class, caller) = (FrameClass::of(world, frame), unsafe { parent(frame) });
            let abi::Value { tag, bits } = reply.into_raw();
            // SAFETY: this is the function that resumes frames of this class, and its result is owned.
            reply = unsafe { Reply::from_raw((class.resume)(world, frame.word(), tag, bits)) };
            if reply.has_yielded() {
                break;
            }
            let rest = Self { innermost: caller, outermost: self.outermost, depth: self.depth - 1 };
            if reply.is_suspend() {
                *self = Self::captured(world).above(rest);
                if self.depth <= DEEPEST_CHAIN {
                    break;
                }
                reply = refuse(world, ErrorKind::StackOverflow, "too many calls or delegations are suspended");
            } else {
                // SAFETY: the frame is spent, and leaves the chain.
                unsafe { world.heap.free_object(frame) };
                *self = rest;
            }
        }
        reply
    }

    /// Drives the chain to its end, throwing `StateError` wherever it would suspend.
    pub fn drive_without_suspending(mut self, world: &World, reply: Reply) -> Reply {
        let mut result = self.drive(world, reply);
        while result.is_suspend() {
            result = self.drive(world, refuse_in_handler(world));
        }
        result
    }

    /// Whether `test` holds for a frame of this chain, or of those inside its delimiters.
    ///
    /// # Safety
    /// `test` changes no frame.
    #[inline]
    unsafe fn any_frame(&self, mut test: impl FnMut(Object) -> bool) -> bool {
        let (mut chain, mut nested) = (self, Vec::new());
        loop {
            for frame in chain.frames() {
                if test(frame) {
                    return true;
                }
                // SAFETY: nothing changes a frame meanwhile.
                nested.extend(frame.downcast::<DelimiterFrame>().map(|frame| &unsafe { frame.inner.peek() }.chain));
            }
            let Some(next) = nested.pop() else { return false };
            chain = next;
        }
    }

    #[inline(always)]
    pub fn has_handlers(&self, world: &World) -> bool {
        #[inline(never)]
        fn inside(delimiter: &DelimiterFrame, world: &World) -> bool {
            // SAFETY: it only reads.
            unsafe { delimiter.inner.peek().chain.any_frame(|frame| FrameClass::of(world, frame).has_handlers) }
        }
        self.frames().any(|frame| {
            FrameClass::of(world, frame).has_handlers || frame.downcast().is_some_and(|frame| inside(frame, world))
        })
    }

    /// Visits what the frames hold, and gives their number. Frames count as part of whatever holds their chain.
    ///
    /// # Safety
    /// As for [`meguru_core::Trace::trace`].
    pub unsafe fn trace(&self, visit: Visit) -> usize {
        let mut frames = 0;
        // SAFETY: as the caller promises. A chain that can be borrowed is at rest.
        World::with_current(|world| unsafe {
            self.any_frame(|frame| {
                frames += 1;
                world.heap.for_each_child(frame, &mut *visit);
                false
            })
        });
        frames
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.innermost.is_none()
    }

    /// Frees the frames without running them.
    #[inline(always)]
    pub fn discard(self, world: &World) {
        // SAFETY: the chain owns its frames, and is gone after this.
        unsafe {
            for frame in frames_from(self.innermost) {
                world.heap.destroy(frame);
            }
        }
    }

    /// The innermost frame, if all can be resumed where they are.
    #[inline(always)]
    pub fn shareable(&self, world: &World) -> Option<Linked> {
        self.innermost.filter(|_| self.frames().all(|frame| FrameClass::of(world, frame).is_self_contained))
    }

    /// A copy of the frames.
    ///
    /// # Safety
    /// The chain has no handlers, and so no generator's frame.
    #[inline(always)]
    pub unsafe fn duplicate(&self, world: &World) -> Self {
        let (mut variables, mut delimiters) = (Vec::new(), Vec::new());
        // SAFETY: as the caller promises. The copy of a delimiter shares its inner chain until that is copied too.
        unsafe {
            let copy = self.duplicate_frames(world, &mut variables, &mut delimiters);
            while let Some(delimiter) = delimiters.pop() {
                let mut inner = delimiter.inner.take();
                inner.chain = inner.chain.duplicate_frames(world, &mut variables, &mut delimiters);
                delimiter.inner.set(inner);
            }
            copy
        }
    }

    #[inline(always)]
    unsafe fn duplicate_frames(
        &self,
        world: &World,
        variables: &mut CopiedVariables,
        delimiters: &mut Vec<&'static DelimiterFrame>,
    ) -> Self {
        let mut copies = Self::default();
        for frame in self.frames() {
            let class = FrameClass::of(world, frame);
            // SAFETY: the size and fields are those of the class, and each reference among them is counted or replaced.
            unsafe {
                let copy = world.heap.copy_cell(frame, class.size);
                for field in &class.counted {
                    match Object::from_value(copy.field(field)) {
                        Some(cell) if FrameClass::of(world, cell).per_resumption => {
                            let bits = copy_variable(world, cell, variables).word();
                            copy.replace_field(field, abi::Value { tag: TAG_WORD, bits });
                        }
                        Some(child) => child.add_references(1),
                        None => {}
                    }
                }
                delimiters.extend(copy.downcast::<DelimiterFrame>());
                copies = copies.above(Self::of_object(copy));
            }
        }
        copies
    }
}

/// A new reference to this resumption's copy of a variable. `copies` keeps it one variable across frames.
///
/// # Safety
/// `cell` is a captured variable, and the copies are alive.
unsafe fn copy_variable(world: &World, cell: Object, copies: &mut CopiedVariables) -> Linked {
    if let Some(&(_, copy)) = copies.iter().rfind(|&&(original, _)| original == cell.word()) {
        copy.add_references(1);
        return copy;
    }
    let class = FrameClass::of(world, cell);
    // SAFETY: the size and fields are those of the class, and each reference among them is counted.
    unsafe {
        let copy = world.heap.copy_cell(cell, class.size);
        for child in class.counted.iter().filter_map(|field| Object::from_value(copy.field(field))) {
            child.add_references(1);
        }
        if cell.count() > 1 {
            copies.push((cell.word(), copy));
        }
        copy
    }
}

#[inline(always)]
fn begin_capture(world: &World) {
    let captured = &world.control().captured;
    captured.set(None);
    world.shared_words().capture_tail.set(captured.as_ptr().cast());
}

/// Starts a suspension. The built-in must be declared to wait, and return the signal at once.
#[inline(always)]
pub fn suspend(world: &World, request: Request) -> Signal {
    fill(&world.control().request, request);
    begin_capture(world);
    // SAFETY: the capture has begun.
    unsafe { Signal::from_raw(abi::SUSPEND) }
}

/// Passes on a suspension whose frames have been taken, with `frame` standing for them.
#[inline]
pub fn pass_on(world: &World, request: Request, frame: Frame) -> Reply {
    let signal = suspend(world, request);
    // SAFETY: the suspension has just begun.
    unsafe { capture(world, frame) };
    signal.into()
}

/// Links one more frame to the suspension in progress, as compiled code does.
///
/// # Safety
/// A suspension is in progress.
#[inline]
pub unsafe fn capture(world: &World, frame: Frame) {
    let (frame, tail) = (frame.into_object(), &world.shared_words().capture_tail);
    // SAFETY: during a suspension the tail points to the head of the capture, or into the frame last linked.
    unsafe {
        set_parent(frame, None);
        tail.get().write(frame.word());
    }
    tail.set((frame.word() + frame::PARENT as u64) as *mut u64);
}

/// Drops the request of the suspension in progress, and gives the failure to resume its frames with.
#[cold]
pub fn refuse(world: &World, kind: ErrorKind, message: &str) -> Reply {
    world.control().request.take().abandon(world);
    world.throw(kind, message).into()
}

/// What a handler that has begun to suspend is resumed with.
pub fn refuse_in_handler(world: &World) -> Reply {
    match world.control().request.take() {
        Request::Wait(Wait::Pause) => Reply::NULL,
        request => {
            request.abandon(world);
            world.throw(ErrorKind::StateError, "a `cleanup` or `fini` handler cannot wait or shift").into()
        }
    }
}

/// Whether a nested drive would start below the world's stack limit.
#[inline(always)]
pub fn stack_is_full(world: &World) -> bool {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    (marker.as_ptr() as u64) < world.shared_words().stack_limit.get()
}

#[cold]
pub fn stack_overflow(world: &World) -> Signal {
    world.throw(ErrorKind::StackOverflow, "generators, continuations or tasks are nested too deeply")
}
