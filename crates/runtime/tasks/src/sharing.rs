//! Resumes the frames of a multi-shot continuation where they are. One that suspends again makes a new frame, and those
//! that have not been entered yet are not copied: one frame stands for them.

use crate::chain;
use crate::continuation::Continuation;
use crate::frame::{Frame, FrameClass, NativeFrame, Parent, Resumed};
use crate::reply::Reply;
use meguru_abi::{self as abi, frame};
use meguru_core::{Counted, Handle, Native, Object, Trace, Tracing, Visit, World};

/// The outer frames of a continuation, from `next` on. It is always the last of its chain.
#[repr(C)]
pub struct SharedRest {
    parent: Parent,
    owner: Handle<Continuation>,
    next: Object<'static>,
}

impl SharedRest {
    /// Where the only reference is that a copy has to count.
    pub const OWNER: u32 = abi::header::SIZE as u32 + std::mem::offset_of!(Self, owner) as u32;
}

impl Native for SharedRest {
    const NAME: &'static str = "Internal";
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;
}

// SAFETY: it owns the continuation, and only drops it.
unsafe impl Trace for SharedRest {
    const IS_PART: bool = true;

    unsafe fn trace(&self, visit: Visit) -> usize {
        visit(self.owner.object());
        0
    }
}

// SAFETY: it is laid out so, and is spent when it is resumed.
unsafe impl NativeFrame for SharedRest {
    fn resume(self, world: &World, reply: Reply) -> Resumed<Self> {
        // SAFETY: the frame is one of the owner's, which was found to be shareable.
        Resumed::Spent(unsafe { drive(world, &self.owner, self.next, reply) })
    }
}

/// Resumes `first` with `reply`, and each parent with its child's result, until one suspends or all have ended.
///
/// # Safety
/// `first` is a frame of `owner`, which is multi-shot, and all of whose frames are self-contained.
#[inline(always)]
pub unsafe fn drive(world: &World, owner: &Handle<Continuation>, first: Object<'static>, mut reply: Reply) -> Reply {
    let (mut owner, mut next) = (owner, first);
    loop {
        let abi::Value { tag, bits } = reply.into_raw();
        // SAFETY: the owner keeps the frame, and this is the function that resumes it. Its result is owned.
        let parent = unsafe {
            reply =
                Reply::from_raw((FrameClass::of(world, next).resume)(world, next.word() | frame::SHARED, tag, bits));
            chain::parent(next)
        };
        let Some(parent) = parent else { return reply };
        (owner, next) = parent.downcast::<SharedRest>().map_or((owner, parent), |rest| (&rest.owner, rest.next));
        if reply.is_suspend() {
            let rest = SharedRest { parent: Parent::default(), owner: owner.clone(), next };
            // SAFETY: a suspension is in progress.
            unsafe { chain::capture(world, Frame::native(world, rest)) };
        }
        // The frames that are left have no handlers, and own nothing of this resumption.
        if reply.is_for_delimiter() {
            return reply;
        }
    }
}
