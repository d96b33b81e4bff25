//! SQLite. A statement that finds the database locked says so instead of blocking, and the library tries again.

#![forbid(unsafe_code)]

mod values;

use crate::bytes::Bytes;
use meguru_core::abi::signature::Ty;
use meguru_core::text::without_mark;
use meguru_core::{Class, ErrorKind, Handle, Map, Native, Outcome, Signal, Str, Value, World, builtins};
use rusqlite::{CachedStatement, Connection, ErrorCode, OpenFlags, Rows};
use self_cell::{MutBorrow, self_cell};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

crate::subject! {
    classes: [Database, Cursor],
    builtins: [BUILTINS],
    hako: ["sqlite.hako"],
}

const CACHED_STATEMENTS: usize = 128;
const COLUMN: Ty = Ty::Or(&[Ty::Null, Ty::Int, Ty::Float, Ty::Str, Ty::Native(Bytes::ID)]);

/// None once it is closed.
pub struct Database(RefCell<Option<Rc<Connection>>>);

impl Native for Database {
    const NAME: &'static str = "open database";
    const OBSERVABLE: bool = true;
}

impl Database {
    fn connection(&self, world: &World) -> Outcome<Rc<Connection>> {
        self.0.borrow().clone().ok_or_else(|| world.throw(ErrorKind::StateError, "the database is closed"))
    }
}

self_cell!(
    struct Prepared {
        owner: Rc<Connection>,
        #[not_covariant]
        dependent: CachedStatement,
    }
);

self_cell!(
    struct Running {
        owner: MutBorrow<Prepared>,
        #[not_covariant]
        dependent: Rows,
    }
);

/// The rows of one statement. Until its last, it keeps the database as it was when it began.
pub struct Cursor(RefCell<Reading>);

struct Reading {
    /// None after the last row.
    running: Option<Running>,
    names: Vec<Str>,
    /// Rows that have been read ahead. No program has seen them, so they are in no cycle.
    ready: VecDeque<Handle<Map>>,
}

impl Native for Cursor {
    const NAME: &'static str = "rows of a database";
    const OBSERVABLE: bool = true;
}

#[derive(PartialEq)]
enum Step {
    Row,
    End,
    Locked,
}

impl Reading {
    /// Reads one row ahead.
    fn step(&mut self, world: &World) -> Outcome<Step> {
        let Some(mut running) = self.running.take() else { return Ok(Step::End) };
        let step = running.with_dependent_mut(|_, rows| {
            let Some(next) = unless_locked(world, rows.next())? else { return Ok(Step::Locked) };
            let Some(row) = next else { return Ok(Step::End) };
            // The first step may have prepared the statement again, for a schema with other columns.
            if self.names.is_empty() {
                self.names = values::column_names(world, row.as_ref())?;
            }
            self.ready.push_back(values::row_map(world, &self.names, row)?);
            Outcome::Ok(Step::Row)
        })?;
        if step == Step::Row {
            self.running = Some(running);
        }
        Ok(step)
    }
}

#[cold]
fn sql_error(world: &World, error: &rusqlite::Error) -> Signal {
    let message = match error {
        rusqlite::Error::MultipleStatement => "this takes one statement: `script` runs several".into(),
        _ => error.to_string(),
    };
    world.throw(ErrorKind::SqlError, message)
}

fn unless_locked<T>(world: &World, result: rusqlite::Result<T>) -> Outcome<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(None),
        Err(error) => Err(sql_error(world, &error)),
    }
}

/// A path is never read as a URI, although SQLite is built to do so.
fn open(path: &str) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection =
        Connection::open_with_flags(if path.starts_with("file:") { format!("./{path}") } else { path.into() }, flags)?;
    connection.busy_timeout(Duration::ZERO)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    connection.execute_batch("PRAGMA foreign_keys = ON")?;
    // The journal mode is kept in the file, so that of an existing one is its owner's choice.
    if connection.query_row("PRAGMA page_count", [], |row| row.get::<_, i64>(0))? == 0 {
        connection.execute_batch("PRAGMA journal_mode = WAL")?;
    }
    Ok(connection)
}

/// Runs a statement to its end.
fn finish(statement: &mut rusqlite::Statement) -> rusqlite::Result<()> {
    let mut rows = statement.raw_query();
    while rows.next()?.is_some() {}
    Ok(())
}

builtins! {
    // Each of the first three gives null if the database is locked.

    #[effects(EXTERNAL)]
    fn sqlite_open(world, path: &Str) -> Outcome<Option<Handle<Database>>> {
        match open(path) {
            Ok(connection) => Ok(Some(Handle::new(world, Database(Some(Rc::new(connection)).into())))),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(None),
            Err(error) => Err(world.throw(ErrorKind::SqlError, format!("cannot open {path}: {error}"))),
        }
    }

    /// Gives how many rows it changed.
    #[effects(EXTERNAL)]
    fn sqlite_run(world, database: &Database, sql: &Str, values: &Value) -> Outcome<Option<i64>> {
        let connection = database.connection(world)?;
        let Some(mut statement) = unless_locked(world, connection.prepare_cached(sql))? else { return Ok(None) };
        values::bind_all(world, &mut statement, values)?;
        let before = connection.total_changes();
        let done = unless_locked(world, finish(&mut statement))?;
        // A statement of another kind leaves the count of the last one that changed rows.
        Ok(done.map(|()| if connection.total_changes() == before { 0 } else { connection.changes() as i64 }))
    }

    #[effects(EXTERNAL)]
    fn sqlite_query(world, database: &Database, sql: &Str, values: &Value) -> Outcome<Option<Handle<Cursor>>> {
        let prepared = Prepared::try_new(database.connection(world)?, |connection| connection.prepare_cached(sql));
        let Some(mut prepared) = unless_locked(world, prepared)? else { return Ok(None) };
        let writes = prepared.with_dependent_mut(|_, statement| {
            values::bind_all(world, statement, values).map(|()| !statement.readonly())
        })?;
        let running = Running::new(MutBorrow::new(prepared), |prepared| {
            prepared.borrow_mut().with_dependent_mut(|_, statement| statement.raw_query())
        });
        let mut reading = Reading { running: Some(running), names: Vec::new(), ready: VecDeque::new() };
        // Only its end commits a statement that writes, so that does not wait for the program.
        loop {
            match reading.step(world)? {
                Step::Locked => return Ok(None),
                Step::Row if writes => {}
                Step::Row | Step::End => return Ok(Some(Handle::new(world, Cursor(reading.into())))),
            }
        }
    }

    #[effects(EXTERNAL)]
    #[result(Ty::Or(&[Ty::MapOf(&COLUMN), Ty::Null]))]
    fn sqlite_next(world, database: &Database, cursor: &Cursor) -> Outcome<Value> {
        database.connection(world)?;
        let reading = &mut *cursor.0.borrow_mut();
        if reading.ready.is_empty() && reading.step(world)? == Step::Locked {
            return Err(world.throw(ErrorKind::SqlError, "database is locked"));
        }
        Ok(reading.ready.pop_front().into())
    }

    #[effects(EXTERNAL)]
    fn sqlite_script(world, database: &Database, sql: &Str) -> Outcome<()> {
        database.connection(world)?.execute_batch(without_mark(sql)).map_err(|error| sql_error(world, &error))
    }

    #[effects(EXTERNAL)]
    fn sqlite_last_id(world, database: &Database) -> Outcome<i64> {
        Ok(database.connection(world)?.last_insert_rowid())
    }

    #[effects(EXTERNAL)]
    fn sqlite_in_transaction(_world, database: &Database) -> bool {
        database.0.borrow().as_ref().is_some_and(|connection| !connection.is_autocommit())
    }

    #[effects(EXTERNAL)]
    fn sqlite_close(_world, database: &Database) {
        database.0.take();
    }
}
