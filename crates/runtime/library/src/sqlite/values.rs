//! Carries values into statements and out of rows.

use super::sql_error;
use crate::bytes::Bytes;
use meguru_core::record::record_fields;
use meguru_core::{Array, ErrorKind, Handle, Key, Map, Outcome, Str, Value, World};
use rusqlite::types::ValueRef;
use rusqlite::{Row, Statement};

/// `values` is an array for `?`, a map or record for `:name`, or null.
pub fn bind_all(world: &World, statement: &mut Statement, values: &Value) -> Outcome<()> {
    let (array, wanted) = (values.downcast::<Array>(), statement.parameter_count());
    if array.is_some() || values.is_null() {
        let given = array.map_or(0, |array| array.len());
        if given != wanted {
            let plural = if wanted == 1 { "" } else { "s" };
            let message = format!("the statement takes {wanted} value{plural}, not {given}");
            return Err(world.throw(ErrorKind::ValueError, message));
        }
    }
    for position in 1..=wanted {
        let value = match array {
            Some(array) => array.get(position - 1).into(),
            None => named(world, values, statement.parameter_name(position).unwrap_or("?"))?,
        };
        bind(world, statement, position, &value)?;
    }
    Ok(())
}

fn named(world: &World, values: &Value, parameter: &str) -> Outcome<Value> {
    let name = &parameter[1..];
    let found = if let Some(map) = values.downcast::<Map>() {
        map.get(Key::of_text(&Str::new(world, name)))
    } else if let Some(fields) = record_fields(world, values) {
        fields.into_iter().find(|(field, _)| *field == name).map(|(_, value)| value.owned())
    } else {
        return Err(world.type_error("the values of a statement are an array, a map or a record, not {type}", [values]));
    };
    found.ok_or_else(|| world.throw(ErrorKind::ValueError, format!("there is no value for `{parameter}`")))
}

fn bind(world: &World, statement: &mut Statement, position: usize, value: &Value) -> Outcome<()> {
    let result = if let Some(number) = value.as_int().or(value.as_bool().map(i64::from)) {
        statement.raw_bind_parameter(position, number)
    } else if let Some(text) = value.as_str() {
        statement.raw_bind_parameter(position, &**text)
    } else if let Some(number) = value.as_float() {
        if number.is_nan() {
            return Err(world.throw(ErrorKind::ValueError, "SQLite cannot store NaN"));
        }
        statement.raw_bind_parameter(position, number)
    } else if let Some(bytes) = value.downcast::<Bytes>() {
        statement.raw_bind_parameter(position, &bytes.content()[..])
    } else if value.is_null() {
        statement.raw_bind_parameter(position, rusqlite::types::Null)
    } else {
        return Err(world.type_error("SQLite cannot store {type}", [value]));
    };
    result.map_err(|error| sql_error(world, &error))
}

/// The keys of the rows. Since a map would lose one, no two may be the same.
pub fn column_names(world: &World, statement: &Statement) -> Outcome<Vec<Str>> {
    let names: Vec<_> = statement.column_names().collect();
    if let Some(index) = (1..names.len()).find(|&index| names[..index].contains(&names[index])) {
        let message = format!("two columns are named `{}`: rename one with AS", names[index]);
        return Err(world.throw(ErrorKind::SqlError, message));
    }
    Ok(names.into_iter().map(|name| Str::new(world, name)).collect())
}

pub fn row_map(world: &World, names: &[Str], row: &Row) -> Outcome<Handle<Map>> {
    let map = Map::with_room(world, names.len());
    for (index, name) in names.iter().enumerate() {
        let value = match row.get_ref(index).map_err(|error| sql_error(world, &error))? {
            ValueRef::Null => Value::NULL,
            ValueRef::Integer(number) => number.into(),
            ValueRef::Real(number) => number.into(),
            ValueRef::Blob(bytes) => Bytes::create(world, bytes.into()).into(),
            ValueRef::Text(bytes) => match str::from_utf8(bytes) {
                Ok(text) => Str::new(world, text).into(),
                Err(_) => {
                    let message = format!("the column `{name}` is not UTF-8: CAST it AS BLOB");
                    return Err(world.throw(ErrorKind::SqlError, message));
                }
            },
        };
        map.insert(world, Key::of_text(name), value).expect("nothing walks a new map");
    }
    Ok(map)
}
