//! How a program and each of its worlds start and end.

use crate::control::{Scheduled, ScheduledWorld};
use crate::frame::{Frame, FrameClass, Resume};
use crate::mailbox::{Mailbox, PostOffice};
use crate::peer::{self, Neighbours, PackedOutcome};
use crate::reply::Reply;
use crate::task::{self, Task};
use crate::{cancellation, scheduler};
use meguru_abi::image::{ClassKind, Image};
use meguru_core::host::{memory, output, signals};
use meguru_core::{
    Descriptor, ErrorKind, Handle, Never, Options, Outcome, Parcel, Peek, Program, Value, World, builtins,
};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::JoinHandle;
use std::time::Instant;

const LARGEST_STACK: usize = 256 << 20;
const SMALLEST_STACK: usize = 16 << 20;
/// Under a cap on memory, the stack of the first world takes this part of it, and each other a smaller one.
const MAIN_STACKS_IN_CAP: usize = 8;
const OTHER_STACKS_IN_CAP: usize = 64;

/// What the worlds of one run have in common.
#[derive(Default)]
pub struct Shared {
    pub post: PostOffice,
    /// A failure has been reported, so the exit code is 1.
    has_failed: AtomicBool,
    /// The counts of the worlds that have ended.
    allocated: AtomicU64,
    freed: AtomicU64,
    reused: AtomicU64,
}

impl Shared {
    fn report(&self, text: &str) {
        self.has_failed.store(true, SeqCst);
        output::error_line(text);
    }

    fn add_counts(&self, world: &World) {
        let counts = world.counts();
        self.allocated.fetch_add(counts.allocated, SeqCst);
        self.freed.fetch_add(counts.freed, SeqCst);
        self.reused.fetch_add(counts.reused, SeqCst);
    }

    fn statistics(&self) -> Statistics {
        let allocations = self.allocated.load(SeqCst);
        let live = allocations.wrapping_sub(self.freed.load(SeqCst)) as i64;
        Statistics { allocations, reused: self.reused.load(SeqCst), live }
    }
}

pub struct Statistics {
    pub allocations: u64,
    pub reused: u64,
    pub live: i64,
}

impl Statistics {
    fn print(&self) {
        let Self { allocations, reused, live } = self;
        output::error_line(&format!("stats: allocations={allocations} reused={reused} live={live}"));
    }
}

/// Runs the one program of this process, and gives its exit code unless a signal ends it. `resume` finds the code of a
/// frame's class.
///
/// # Safety
/// The image and the code were compiled together, against the built-ins of this executable and these `classes`.
pub unsafe fn run(image: Image, classes: Vec<Descriptor>, resume: &dyn Fn(u32) -> Resume, options: Options) -> i32 {
    let wants_statistics = options.stats;
    let shared = Arc::new(Shared::default());
    let watched = shared.clone();
    signals::watch(image.has_handlers, move || watched.post.signal_every_world())
        .unwrap_or_else(|error| output::fatal(format_args!("cannot watch for signals: {error}")));
    // SAFETY: as the caller promises.
    let (code, statistics) = unsafe { run_and_count(image, classes, resume, options, shared) };
    if wants_statistics {
        statistics.print();
    }
    output::flush();
    if signals::is_interrupted() {
        signals::exit(code);
    }
    code
}

/// # Safety
/// As for [`run`].
pub unsafe fn run_and_count(
    image: Image,
    classes: Vec<Descriptor>,
    resume: &dyn Fn(u32) -> Resume,
    options: Options,
    shared: Arc<Shared>,
) -> (i32, Statistics) {
    let frames = FrameClass::table(&image, classes.len(), resume).into();
    let program = Arc::new(Program::new(image, classes, options));
    let origin = Origin { program, frames, shared: shared.clone(), mailbox: shared.post.open() };
    let thread = spawn_thread(origin, MAIN_STACKS_IN_CAP, run_main_world)
        .unwrap_or_else(|error| output::fatal(format_args!("cannot start the program's thread: {error}")));
    let code = thread.join().expect("a panic in a world ends the process");
    (if shared.has_failed.load(SeqCst) { 1 } else { code }, shared.statistics())
}

/// What a world is made from. Its program is one that [`run`] was given.
struct Origin {
    program: Arc<Program>,
    frames: Arc<[FrameClass]>,
    shared: Arc<Shared>,
    mailbox: Arc<Mailbox>,
}

/// Makes a world on a thread of its own.
fn spawn_thread<T: Send + 'static>(
    Origin { program, frames, shared, mailbox }: Origin,
    stacks_in_cap: usize,
    body: impl FnOnce(Box<ScheduledWorld>) -> T + Send + 'static,
) -> std::io::Result<JoinHandle<T>> {
    let stack_size =
        memory::cap().map_or(LARGEST_STACK, |limit| (limit / stacks_in_cap).clamp(SMALLEST_STACK, LARGEST_STACK));
    // For leaf functions, handlers and the runtime, none of which check the stack.
    let headroom = (stack_size / 2).min(16 << 20);
    std::thread::Builder::new().stack_size(stack_size).spawn(move || {
        let stack_top = 0u8;
        mailbox.thread.get_or_init(std::thread::current);
        let stack_limit = ((&raw const stack_top).addr() - (stack_size - headroom)) as u64;
        // SAFETY: by the contract of `run`, and the thread is new.
        let world = unsafe { ScheduledWorld::enter(program, frames, Neighbours::new(shared, mailbox), stack_limit) };
        // The other worlds would wait for this one forever.
        catch_unwind(AssertUnwindSafe(|| body(world)))
            .unwrap_or_else(|_| output::fatal(format_args!("an internal error in Meguru's runtime")))
    })
}

/// Starts the world of `mailbox`, whose main task is `body`.
///
/// # Safety
/// `body` holds a frame that has not started.
pub unsafe fn start_world(world: &World, mailbox: Arc<Mailbox>, body: Parcel) -> Outcome<()> {
    let shared = &world.control().neighbours.shared;
    // The frame follows the thread, so that it is still here if there is no thread to be had.
    let (sender, receiver) = std::sync::mpsc::sync_channel(1);
    let worker = move |whole: Box<ScheduledWorld>| {
        let body = Parcel::open(receiver.recv().expect("the starter sends the frame"), &whole.world);
        // SAFETY: as the caller promises.
        run_worker(whole, unsafe { Frame::from_value(body) });
    };
    let (program, frames) = (world.program().clone(), world.control().classes.clone());
    let origin = Origin { program, frames, shared: shared.clone(), mailbox: mailbox.clone() };
    match spawn_thread(origin, OTHER_STACKS_IN_CAP, worker) {
        Ok(_) => {
            sender.send(body).expect("the new world waits for its frame");
            Ok(())
        }
        Err(error) => {
            shared.post.retire(&mailbox);
            peer::discard(world, body);
            Err(world.throw(ErrorKind::IoError, format!("cannot start a world: {error}")))
        }
    }
}

fn run_main_world(whole: Box<ScheduledWorld>) -> i32 {
    let (world, program) = (&whole.world, whole.world.program());
    let Neighbours { shared, mailbox, .. } = &world.control().neighbours;
    // SAFETY: the entry is the class of a frame without fields.
    let main = run_all_tasks(world, unsafe { Frame::from_value(world.instantiate(program.image.entry)) });
    let code = main.value.cloned().as_value().and_then(Value::as_int).map_or(0, |code| i32::from(code as u8));
    let mut deadline = None;
    if let Some(failure) = main.failure() {
        shared.report(&failure.report(world));
        deadline = Some(Instant::now() + signals::GRACE);
    }
    let join_others = || {
        if !shared.post.join(mailbox, deadline) {
            exit(world, 1);
        }
    };
    shared.post.publish(mailbox, pack_outcome(world, &main).parcel, None);
    write_reports(world);
    join_others();

    let has_handlers =
        program.image.classes.iter().any(|class| matches!(class.kind, ClassKind::Frame { has_handlers: true, .. }));
    let must_release = program.options.stats || has_handlers || world.has_made_observables();
    if must_release {
        release_statics(world);
        // A handler may have started a world.
        join_others();
    }
    for finished in shared.post.take_finished() {
        if let Some(report) = finished.state().report.take() {
            shared.report(&report);
        }
        let outcome = finished.outcome().take();
        if let Some(parcel) = outcome {
            peer::discard(world, parcel);
        }
    }
    if must_release {
        dismantle(whole, main);
    } else {
        // The process is about to end, and nobody could tell.
        std::mem::forget((main, whole));
    }
    code
}

fn run_worker(whole: Box<ScheduledWorld>, body: Frame) {
    let world = &whole.world;
    let main = run_all_tasks(world, body);
    let PackedOutcome { parcel, report } = pack_outcome(world, &main);
    release_statics(world);
    let Neighbours { shared, mailbox, .. } = &world.control().neighbours;
    let (shared, mailbox) = (shared.clone(), mailbox.clone());
    shared.post.publish(&mailbox, parcel, report);
    peer::discard_unwanted_outcome(world, &mailbox);
    dismantle(whole, main);
    shared.post.retire(&mailbox);
}

/// Runs `frame` as the main task and every other task to its end, then closes the inbox. The task has to be held for
/// as long as the world runs anything.
fn run_all_tasks(world: &World, frame: Frame) -> Handle<Task> {
    let (main, task) = task::create(world, frame, None);
    world.control().main.set(Some(task));
    world.control().current.set(Some(task));
    task::run(world, task, Reply::NULL);
    scheduler::run_tasks(world);
    peer::close_own_inbox(world);
    main
}

/// Takes what awaiting the world gives.
fn pack_outcome(world: &World, main: &Handle<Task>) -> PackedOutcome {
    let was_interrupted = main.was_cancelled() && signals::is_interrupted();
    let result = if was_interrupted { Reply::NULL } else { task::observe(world, main) };
    drop(main.value.take());
    let outcome = result.into_outcome().unwrap_or_else(|signal| signal.failure().cloned().into());
    peer::pack_outcome(world, outcome)
}

fn write_reports(world: &World) {
    let control = world.control();
    let mut unobserved: Vec<_> = control.unobserved.take().into_values().collect();
    unobserved.sort_unstable_by_key(|unobserved| unobserved.order);
    for failure in unobserved.into_iter().filter_map(|unobserved| unobserved.task.failure()) {
        control.neighbours.shared.report(&format!("{}\nthe task that failed was never awaited", failure.report(world)));
    }
    for report in control.reports.take() {
        control.neighbours.shared.report(&report);
    }
}

/// Releases the static instances and all cycles, until that leaves no handler to run.
fn release_statics(world: &World) {
    loop {
        write_reports(world);
        world.control().neighbours.release_all();
        // SAFETY: every task has ended, or waits.
        unsafe { world.release_statics() };
        if !cancellation::are_pending(world) {
            return;
        }
        cancellation::run_pending(world);
        scheduler::run_tasks(world);
    }
}

fn dismantle(whole: Box<ScheduledWorld>, main: Handle<Task>) {
    drop(main);
    // SAFETY: nothing of the world runs again, and `release_statics` has left it no handle of its own.
    unsafe { whole.world.finish() };
    whole.world.control().neighbours.shared.add_counts(&whole.world);
}

/// Ends the process with the failures that this world has yet to report.
pub fn end_at_once(world: &World) {
    write_reports(world);
    let has_failed = world.control().neighbours.shared.has_failed.load(SeqCst);
    exit(world, has_failed.into());
}

builtins! {
    /// Ends the program at once with that exit code, running no handlers.
    #[functions("exit")]
    #[effects(EXTERNAL)]
    fn exit(world, code: i64) -> Never {
        if world.program().options.stats {
            let shared = &world.control().neighbours.shared;
            shared.add_counts(world);
            shared.statistics().print();
        }
        signals::exit(i32::from(code as u8))
    }
}
