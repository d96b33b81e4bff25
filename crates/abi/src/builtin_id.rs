//! The numbers of built-ins.

use serde::{Deserialize, Serialize};

/// The place of a built-in in the [`Catalog`](crate::Catalog). Those that the compiler itself calls or understands
/// come first, and have constants. The compiler knows all others by their declarations alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BuiltinId(pub(crate) u16);

macro_rules! known {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($name),* }

        impl BuiltinId {
            $(pub const $name: BuiltinId = BuiltinId(Position::$name as u16);)*
        }

        /// Each is the name of its built-in, in capitals.
        pub(crate) const KNOWN: &[&str] = &[$(stringify!($name)),*];
    };
}

known! {
    ARRAY_FILLED ARRAY_GET ARRAY_IS_EMPTY ARRAY_LENGTH ARRAY_NEW ARRAY_OF_KIND ARRAY_POP ARRAY_PUSH ARRAY_SET ARRAY_SLICE
    CHANNEL_NEW CHANNEL_RECEIVE CHANNEL_SEND
    FAILURE_DESCRIBE FAILURE_IS_CATCHABLE FAILURE_KEEP_ORIGIN FAILURE_REPLACE FAILURE_VALUE
    FLOAT_ABS FLOAT_CEIL FLOAT_FLOOR FLOAT_REMAINDER FLOAT_SQRT FLOAT_TO_FLOAT FLOAT_TO_INTEGER
    GENERATOR_DELEGATE GENERATOR_NEW GENERATOR_NEXT
    MAP_GET MAP_GET_INT MAP_GET_STRING MAP_HAS MAP_HAS_INT MAP_HAS_STRING MAP_NEW MAP_SET MAP_SET_INT MAP_SET_STRING MAP_WALK MAP_WALK_KEY
    SCOPE_ENTER SCOPE_FAILURE SCOPE_LEAVE SCOPE_WAIT
    STRING_BYTE_LENGTH STRING_CHAR_AT STRING_CHAR_AT_BYTE STRING_CHAR_CODE_AT STRING_COMPARE STRING_EQUAL STRING_LENGTH STRING_SUBSTRING
    WORLD_AWAIT WORLD_INBOX WORLD_SPAWN
    ALLOCATE BEGIN_FINI COLLECT_CYCLES COMPARE_NUMBERS COMPARE_TUPLES CONCAT CONCAT_INT CONTINUATION_RESUME CONTINUATION_RESUME_LAST DESTROY EQUAL ERROR_IS_KIND FAIL
    FREE_CELL GET_FIELD HAS_FIELD HELD_INSTANCES INT_TEXT IS_TYPE POOL_ADD POOL_NEW PROGRAM_ARGUMENTS RAISE
    RAISE_AGAIN RECORD_WITH REFUSE_SUSPENSION RESET RUN_CANCELLATIONS SET_FIELD SHIFT SHIFT_ABORT SHIFT_OUT SETTLE_PAGE TASK_SPAWN
    TEXT TEXT_PARTS TRACE TRUTHY TYPE_NAME UNSHARED WEAK_NEW
}
