//! The table of built-ins, and the macro that declares them.

mod types;

pub use types::{Argument, Element, Never, OrEnd, Own, Raw, Returned, Text};

use crate::signature::Builtin;
use meguru_abi::Catalog;
use std::sync::LazyLock;

const TABLES: &[&[Builtin]] = &[
    crate::heap::BUILTINS,
    crate::failure::BUILTINS,
    crate::equality::BUILTINS,
    crate::operators::BUILTINS,
    crate::text::BUILTINS,
    crate::number::BUILTINS,
    crate::string::methods::BUILTINS,
    crate::array::methods::BUILTINS,
    crate::map::methods::BUILTINS,
    crate::record::BUILTINS,
    crate::weak::BUILTINS,
    crate::handle::BUILTINS,
    crate::input::BUILTINS,
    crate::output::BUILTINS,
    crate::system::BUILTINS,
    crate::files::BUILTINS,
    crate::json::BUILTINS,
    crate::regex::BUILTINS,
];

/// What the compiler is told of this runtime.
pub fn catalog() -> &'static Catalog {
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
        Catalog::new(TABLES.iter().chain(crate::control::BUILTINS).copied().flatten(), crate::LIBRARY.into())
    });
    &CATALOG
}

/// Defines functions of the world, and a table `BUILTINS` that declares them.
///
/// ```text
/// builtins! {
///     /// The manual's entry.
///     #[methods("remove", "take")]
///     #[functions("removeAt")]
///     #[effects(MUTATES, WAITS)]
///     #[result(Ty::Same)]
///     fn array_remove(world, mut array: Native<Array>, index: i64) -> Outcome<Value> { ... }
/// }
/// ```
///
/// Each attribute is optional, but they come in this order. The declaration is derived from the Rust types, through
/// [`Argument`] and [`Returned`]: an `Outcome` adds `THROWS`, and only a bare `Value` needs `#[result]`.
#[macro_export]
macro_rules! builtins {
    ($(
        $(#[doc = $doc:literal])*
        $(#[methods($($method:literal),+)])?
        $(#[functions($($function:literal),+)])?
        $(#[effects($($effect:ident),+)])?
        $(#[result($ty:expr)])?
        fn $name:ident($world:ident $(, $($param:ident)+: $type:ty)* $(,)?) $(-> $result:ty)? $body:block
    )*) => {
        $(
            $(#[doc = $doc])*
            #[inline(always)]
            pub fn $name($world: &mut $crate::world::World $(, $($param)+: $type)*) $(-> $result)? $body
        )*

        pub const BUILTINS: &[$crate::signature::Builtin] = &[$({
            use $crate::builtins::Returned;
            use $crate::signature::{Builtin, Code, Effects};

            #[allow(unreachable_code, reason = "a built-in may never return")]
            extern "C" fn entry(
                $world: &mut $crate::world::World
                $(, $crate::builtins!(@name $($param)+): <$type as $crate::builtins::Argument>::Abi)*
            ) -> $crate::abi::Value {
                $name($world $(, $crate::builtins::Argument::from_abi($crate::builtins!(@name $($param)+)))*).into_value()
            }

            type Output = $crate::builtins!(@first $($result,)? (),);
            let methods: &[&str] = &[$($($method),+)?];
            let functions: &[&str] = &[$($($function),+)?];
            let result = [$($ty,)? <Output as Returned>::TY][0];
            assert!(!matches!(result, $crate::signature::Ty::Any), "declare the type of the result with #[result]");
            let words = 1 $(+ <$type as $crate::builtins::Argument>::TY.words())*;
            assert!(words <= 6, "the world and the arguments must fit in six registers");
            Builtin {
                name: stringify!($name),
                methods,
                functions,
                params: &[$($crate::signature::Param {
                    name: $crate::builtins!(@text $($param)+),
                    ty: <$type as $crate::builtins::Argument>::TY,
                    owned: <$type as $crate::builtins::Argument>::OWNED,
                }),*],
                result,
                effects: <Output as Returned>::EFFECTS.and(Effects::PURE)$($(.and(Effects::$effect))+)?,
                doc: if methods.is_empty() && functions.is_empty() { "" } else { concat!($($doc),*).trim_ascii() },
                code: Code(entry as *const ()),
            }
        }),*];
    };
    (@name mut $param:ident) => { $param };
    (@name $param:ident) => { $param };
    (@text mut $param:ident) => { stringify!($param) };
    (@text $param:ident) => { stringify!($param) };
    (@first $first:ty, $($rest:ty,)*) => { $first };
}
