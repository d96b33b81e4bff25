//! Dates and times in time zones.

#![forbid(unsafe_code)]

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Unit, ZonedDateTime};
use meguru_core::{ErrorKind, Handle, Native, Outcome, Sending, Signal, Str, Value, World, builtins};
use std::fmt::Display;

crate::subject! {
    classes: [DateTime],
    builtins: [BUILTINS],
    hako: ["time.hako"],
}

#[derive(Clone)]
pub struct DateTime(ZonedDateTime);

impl Native for DateTime {
    const NAME: &'static str = "DateTimeBox";
    const PUBLIC: bool = true;
    const SENDING: Option<Sending<Self>> = Sending::CLONE;
    const EQUALS: Option<fn(&Self, &Value) -> bool> =
        Some(|time, other| other.downcast::<Self>().is_some_and(|other| time.0 == other.0));

    fn text(&self, out: &mut String, _piece: usize) -> Option<Value> {
        out.push_str(&self.0.timestamp().display_with_offset(self.0.offset()).to_string());
        None
    }
}

fn refuse(world: &World, reason: impl Display) -> Signal {
    world.throw(ErrorKind::ValueError, reason.to_string())
}

fn made(world: &World, time: Result<ZonedDateTime, impl Display>) -> Outcome<Handle<DateTime>> {
    Ok(Handle::new(world, DateTime(time.map_err(|reason| refuse(world, reason))?)))
}

fn zone_named(world: &World, name: &str) -> Outcome<TimeZone> {
    match name {
        "local" => Ok(TimeZone::system()),
        "UTC" => Ok(TimeZone::UTC),
        _ => DateTimeParser::new().parse_time_zone(name).map_err(|_| {
            refuse(world, format!("`{name}` is not a time zone, as local, UTC, Asia/Tokyo and +09:00 are"))
        }),
    }
}

fn unit_named(world: &World, name: &str) -> Outcome<Unit> {
    Ok(match name.strip_suffix('s').unwrap_or(name) {
        "year" => Unit::Year,
        "month" => Unit::Month,
        "week" => Unit::Week,
        "day" => Unit::Day,
        "hour" => Unit::Hour,
        "minute" => Unit::Minute,
        "second" => Unit::Second,
        "millisecond" => Unit::Millisecond,
        _ => {
            let units = "years, months, weeks, days, hours, minutes, seconds or milliseconds";
            return Err(refuse(world, format!("`{name}` is not a unit of time: use {units}")));
        }
    })
}

fn span_of(count: i64, unit: Unit) -> Result<Span, jiff::Error> {
    let span = Span::new();
    match unit {
        Unit::Year => span.try_years(count),
        Unit::Month => span.try_months(count),
        Unit::Week => span.try_weeks(count),
        Unit::Day => span.try_days(count),
        Unit::Hour => span.try_hours(count),
        Unit::Minute => span.try_minutes(count),
        Unit::Second => span.try_seconds(count),
        _ => span.try_milliseconds(count),
    }
}

fn count_of(span: Span, unit: Unit) -> i64 {
    match unit {
        Unit::Year => span.get_years().into(),
        Unit::Month => span.get_months().into(),
        Unit::Week => span.get_weeks().into(),
        Unit::Day => span.get_days().into(),
        Unit::Hour => span.get_hours().into(),
        Unit::Minute => span.get_minutes(),
        Unit::Second => span.get_seconds(),
        _ => span.get_milliseconds(),
    }
}

fn part<T: TryFrom<i64>>(world: &World, number: i64) -> Outcome<T> {
    number.try_into().map_err(|_| refuse(world, format!("{number} is out of range for a part of a date or time")))
}

/// `zone` is for text that names neither a zone nor an offset, here and in [`parse_formatted`].
fn parse_standard(text: &str, zone: TimeZone) -> Result<ZonedDateTime, jiff::Error> {
    let pieces = Pieces::parse(text)?;
    if pieces.time_zone_annotation().is_some() {
        return text.parse();
    }
    let zone = pieces.to_numeric_offset().map_or(zone, TimeZone::fixed);
    zone.to_zoned_datetime(pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight())))
}

fn parse_formatted(text: &str, format: &str, zone: TimeZone) -> Result<ZonedDateTime, jiff::Error> {
    let parts = BrokenDownTime::parse(format, text)?;
    match parts.timestamp() {
        _ if parts.offset().is_some() || parts.iana_time_zone().is_some() => parts.to_zoned_datetime(),
        Some(instant) => Ok(ZonedDateTime::new(instant, zone)),
        None => zone.to_zoned_datetime(parts.to_datetime()?),
    }
}

builtins! {
    #[effects(EXTERNAL)]
    fn time_from_milliseconds(world, milliseconds: i64, zone: &Str) -> Outcome<Handle<DateTime>> {
        let zone = zone_named(world, zone)?;
        made(world, Timestamp::from_millisecond(milliseconds).map(|instant| ZonedDateTime::new(instant, zone)))
    }

    #[effects(EXTERNAL)]
    fn time_of_date(world, year: i64, month: i64, day: i64, zone: &Str) -> Outcome<Handle<DateTime>> {
        let (date, zone) = (Date::new(part(world, year)?, part(world, month)?, part(world, day)?), zone_named(world, zone)?);
        made(world, date.and_then(|date| zone.to_zoned_datetime(date.into())))
    }

    /// An empty `format` means ISO 8601.
    #[effects(EXTERNAL)]
    fn time_parse(world, text: &Str, format: &Str, zone: &Str) -> Outcome<Handle<DateTime>> {
        let zone = zone_named(world, zone)?;
        let (parsed, form) = match &**format {
            "" => (parse_standard(text.trim(), zone), "ISO 8601, such as 2024-03-31T14:30, and no format is given"),
            format => (parse_formatted(text.trim(), format, zone), format),
        };
        made(world, parsed.map_err(|error| format!("`{text}` is not a time in the form {form}: {error}")))
    }

    /// That time of the same day.
    #[methods("withTime")]
    fn time_with_time(world, time: &DateTime, hour: i64, minute: i64, second: i64) -> Outcome<Handle<DateTime>> {
        let clock = Time::new(part(world, hour)?, part(world, minute)?, part(world, second)?, 0);
        made(world, clock.and_then(|clock| time.0.with().time(clock).build()))
    }

    /// The same instant in another zone.
    #[methods("inZone")]
    #[effects(EXTERNAL)]
    fn time_in_zone(world, time: &DateTime, zone: &Str) -> Outcome<Handle<DateTime>> {
        Ok(Handle::new(world, DateTime(time.0.with_time_zone(zone_named(world, zone)?))))
    }

    /// The text in a `strftime` format, such as `"%d %b %Y, %H:%M"`.
    #[methods("format")]
    fn time_format(world, time: &DateTime, format: &Str) -> Outcome<Str> {
        Ok(Str::new(world, &strtime::format(&**format, &time.0).map_err(|error| refuse(world, error))?))
    }

    /// The time `count` units later, from `"years"` down to `"milliseconds"`. Days and longer units keep the time on
    /// the clock, and a month after 31 January is the last of February.
    #[methods("add")]
    fn time_add(world, time: &DateTime, count: i64, unit: &Str) -> Outcome<Handle<DateTime>> {
        made(world, span_of(count, unit_named(world, unit)?).and_then(|span| time.0.checked_add(span)))
    }

    /// How many whole units later `other` is, by the calendar of this time's zone.
    #[methods("until")]
    fn time_until(world, time: &DateTime, other: &DateTime, unit: &Str) -> Outcome<i64> {
        let (unit, other) = (unit_named(world, unit)?, other.0.with_time_zone(time.0.time_zone().clone()));
        Ok(count_of(time.0.until((unit, &other)).map_err(|error| refuse(world, error))?, unit))
    }

    fn time_compare(world, left: &Value, right: &Value) -> Outcome<i64> {
        match (left.downcast::<DateTime>(), right.downcast::<DateTime>()) {
            (Some(left), Some(right)) => Ok(left.0.cmp(&right.0) as i64),
            _ => Err(world.type_error("cannot order {type} and {type}", [left, right])),
        }
    }

    /// Milliseconds since 1970.
    #[methods("toMilliseconds")]
    fn time_milliseconds(_world, time: &DateTime) -> i64 { time.0.timestamp().as_millisecond() }

    /// The year.
    #[methods("year")]
    fn time_year(_world, time: &DateTime) -> i64 { time.0.year().into() }

    /// The month, from 1 to 12.
    #[methods("month")]
    fn time_month(_world, time: &DateTime) -> i64 { time.0.month().into() }

    /// The day of the month, from 1.
    #[methods("day")]
    fn time_day(_world, time: &DateTime) -> i64 { time.0.day().into() }

    /// The hour, from 0 to 23.
    #[methods("hour")]
    fn time_hour(_world, time: &DateTime) -> i64 { time.0.hour().into() }

    /// The minute.
    #[methods("minute")]
    fn time_minute(_world, time: &DateTime) -> i64 { time.0.minute().into() }

    /// The second.
    #[methods("second")]
    fn time_second(_world, time: &DateTime) -> i64 { time.0.second().into() }

    /// The millisecond within the second.
    #[methods("millisecond")]
    fn time_millisecond(_world, time: &DateTime) -> i64 { time.0.millisecond().into() }

    /// The day of the week, from 1 for Monday to 7 for Sunday.
    #[methods("weekday")]
    fn time_weekday(_world, time: &DateTime) -> i64 { time.0.weekday().to_monday_one_offset().into() }

    /// The day of the year, from 1.
    #[methods("dayOfYear")]
    fn time_day_of_year(_world, time: &DateTime) -> i64 { time.0.day_of_year().into() }
}
