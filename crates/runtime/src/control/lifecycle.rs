//! How a program and each of its worlds start and end.

use super::chain::{self, FrameClass, Resume};
use super::mailbox::{Mailbox, PostOffice};
use super::parcel::Parcel;
use super::peer::{self, Neighbours};
use super::task::{self, Task};
use super::{Frame, cancellation, scheduler};
use crate::abi::{Value, class};
use crate::builtins::Never;
use crate::image::{ErrorKind, Image};
use crate::object::Native;
use crate::program::{Options, Program};
use crate::value::Outcome;
use crate::world::World;
use crate::{builtins, memory, output, signals};
use std::mem::take;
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
        self.allocated.fetch_add(world.heap.allocated, SeqCst);
        self.freed.fetch_add(world.heap.freed, SeqCst);
        self.reused.fetch_add(world.heap.reused, SeqCst);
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
pub fn run(image: Image, resume: &dyn Fn(u32) -> Resume, options: Options) -> i32 {
    let wants_statistics = options.stats;
    let shared = Arc::new(Shared::default());
    let watched = shared.clone();
    signals::watch(image.has_handlers, move || watched.post.signal_every_world())
        .unwrap_or_else(|error| output::fatal(format_args!("cannot watch for signals: {error}")));
    let (code, statistics) = run_and_count(image, resume, options, shared);
    if wants_statistics {
        statistics.print();
    }
    output::flush();
    if signals::is_interrupted() {
        signals::exit(code);
    }
    code
}

pub fn run_and_count(
    image: Image,
    resume: &dyn Fn(u32) -> Resume,
    options: Options,
    shared: Arc<Shared>,
) -> (i32, Statistics) {
    let classes = FrameClass::table(&image, resume).into();
    let neighbours = (shared.clone(), shared.post.open());
    let thread =
        spawn_thread(Arc::new(Program::new(image, options)), classes, neighbours, MAIN_STACKS_IN_CAP, run_main_world)
            .unwrap_or_else(|error| output::fatal(format_args!("cannot start the program's thread: {error}")));
    let code = thread.join().expect("a panic in a world ends the process");
    (if shared.has_failed.load(SeqCst) { 1 } else { code }, shared.statistics())
}

/// Makes a world on a thread of its own.
fn spawn_thread<T: Send + 'static>(
    program: Arc<Program>,
    classes: Arc<[FrameClass]>,
    (shared, mailbox): (Arc<Shared>, Arc<Mailbox>),
    stacks_in_cap: usize,
    body: impl FnOnce(Box<World>) -> T + Send + 'static,
) -> std::io::Result<JoinHandle<T>> {
    let stack_size =
        memory::cap().map_or(LARGEST_STACK, |limit| (limit / stacks_in_cap).clamp(SMALLEST_STACK, LARGEST_STACK));
    // For leaf functions, handlers and the runtime, none of which check the stack.
    let headroom = (stack_size / 2).min(16 << 20);
    std::thread::Builder::new().stack_size(stack_size).spawn(move || {
        let stack_top = 0u8;
        mailbox.thread.get_or_init(std::thread::current);
        let mut world = World::new(program);
        world.stack_limit = ((&raw const stack_top).addr() - (stack_size - headroom)) as u64;
        world.control.classes = classes;
        world.control.neighbours = Neighbours::new(shared, mailbox);
        // The other worlds would wait for this one forever.
        catch_unwind(AssertUnwindSafe(|| body(world)))
            .unwrap_or_else(|_| output::fatal(format_args!("an internal error in Meguru's runtime")))
    })
}

/// Starts the world of `mailbox`, whose main task is the frame in `body`.
pub fn start_world(world: &mut World, mailbox: Arc<Mailbox>, body: Parcel) -> Outcome<()> {
    let shared = world.control.neighbours.shared.clone();
    // The frame follows the thread, so that it is still here if there is no thread to be had.
    let (sender, receiver) = std::sync::mpsc::sync_channel(1);
    let worker = move |world| run_worker(world, receiver.recv().expect("the starter sends the frame"));
    let (classes, neighbours) = (world.control.classes.clone(), (shared.clone(), mailbox.clone()));
    match spawn_thread(world.program.clone(), classes, neighbours, OTHER_STACKS_IN_CAP, worker) {
        Ok(_) => {
            sender.send(body).expect("the new world waits for its frame");
            Ok(())
        }
        Err(error) => {
            shared.post.retire(&mailbox);
            body.discard(world);
            Err(world.throw(ErrorKind::IoError, format!("cannot start a world: {error}")))
        }
    }
}

fn run_main_world(mut world: Box<World>) -> i32 {
    let world = &mut *world;
    let Neighbours { shared, mailbox, .. } = &world.control.neighbours;
    let (shared, mailbox) = (shared.clone(), mailbox.clone());
    let entry = world.instantiate(world.program.image.entry);
    let main = run_all_tasks(world, entry);
    let code = main.value.as_int().map_or(0, |code| i32::from(code as u8));
    main.failure().inspect(|&failure| shared.report(&crate::failure::report(world, failure)));
    let deadline = main.failure().map(|_| Instant::now() + signals::GRACE);
    let join_others = |world: &mut World| {
        if !shared.post.join(&mailbox, deadline) {
            exit(world, 1);
        }
    };
    let (outcome, _) = pack_outcome(world, main);
    shared.post.publish(&mailbox, outcome, None);
    write_reports(world);
    join_others(world);

    let has_handlers = world.control.classes[class::FIRST_OF_PROGRAM as usize..].iter().any(|class| class.has_handlers);
    let must_release = world.program.options.stats || has_handlers || world.has_made_handles;
    if must_release {
        release_statics(world);
        // A handler may have started a world.
        join_others(world);
    }
    for finished in shared.post.take_finished() {
        finished.state().report.take().inspect(|report| shared.report(report));
        let outcome = finished.outcome().take();
        outcome.into_iter().for_each(|parcel| parcel.discard(world));
    }
    if must_release {
        dismantle(world, main);
    }
    code
}

fn run_worker(mut world: Box<World>, body: Parcel) {
    let frame = body.open(&mut world);
    let main = run_all_tasks(&mut world, frame);
    let (outcome, report) = pack_outcome(&mut world, main);
    release_statics(&mut world);
    let Neighbours { shared, mailbox, .. } = &world.control.neighbours;
    let (shared, mailbox) = (shared.clone(), mailbox.clone());
    shared.post.publish(&mailbox, outcome, report);
    peer::discard_unwanted_outcome(&mut world, &mailbox);
    dismantle(&mut world, main);
    drop(world);
    shared.post.retire(&mailbox);
}

/// Runs `frame` as the main task and every other task to its end, then closes the inbox.
fn run_all_tasks(world: &mut World, frame: Value) -> Native<Task> {
    let main = task::create(world, Frame(frame.as_object().expect("a frame is an object")), None);
    (world.control.main, world.control.current) = (Some(main), Some(main));
    task::run(world, main, Value::NULL);
    scheduler::run_tasks(world);
    peer::close_own_inbox(world);
    main
}

/// Takes what awaiting the world gives, with the report for a failure.
fn pack_outcome(world: &mut World, mut main: Native<Task>) -> (Parcel, Option<String>) {
    let was_interrupted = main.value == chain::CANCEL && signals::is_interrupted();
    let result = if was_interrupted { Value::NULL } else { task::observe(world, main) };
    chain::release_result(world, take(&mut main.value));
    let mut failure = result.as_signal().and_then(|signal| signal.failure());
    let mut outcome = failure.map_or(result, Value::from);
    loop {
        let report = failure.map(|failure| crate::failure::report(world, failure));
        match Parcel::pack(world, outcome, "result") {
            Ok(parcel) => return (parcel, report),
            Err(refusal) => (outcome, failure) = (Value::word(refusal.0), refusal.failure()),
        }
    }
}

fn write_reports(world: &mut World) {
    let mut unobserved: Vec<_> = take(&mut world.control.unobserved).into_iter().collect();
    unobserved.sort_unstable_by_key(|&(_, order)| order);
    let shared = world.control.neighbours.shared.clone();
    for (task, _) in unobserved {
        if let Some(failure) = Native::<Task>::of(task).failure() {
            shared
                .report(&format!("{}\nthe task that failed was never awaited", crate::failure::report(world, failure)));
        }
        world.release(task);
    }
    take(&mut world.control.reports).iter().for_each(|report| shared.report(report));
}

/// Releases the static instances and all cycles, until that leaves no handler to run.
fn release_statics(world: &mut World) {
    loop {
        write_reports(world);
        peer::release_all(world);
        world.release_statics();
        if world.cancellations == 0 {
            return;
        }
        cancellation::run_pending(world);
        scheduler::run_tasks(world);
    }
}

fn dismantle(world: &mut World, main: Native<Task>) {
    world.release(main);
    world.finish();
    world.control.neighbours.shared.add_counts(world);
}

/// Ends the process with the failures that this world has yet to report.
pub fn end_at_once(world: &mut World) {
    write_reports(world);
    let has_failed = world.control.neighbours.shared.has_failed.load(SeqCst);
    exit(world, has_failed.into());
}

builtins! {
    /// Ends the program at once with that exit code, running no handlers.
    #[functions("exit")]
    #[effects(EXTERNAL)]
    fn exit(world, code: i64) -> Never {
        if world.program.options.stats {
            let shared = &world.control.neighbours.shared;
            shared.add_counts(world);
            shared.statistics().print();
        }
        signals::exit(i32::from(code as u8))
    }
}
