//! How a built-in is declared.

mod types;

pub use types::{Argument, Element, Never, OrEnd, Parameter, Raw, Returned, StoredKey, Text, Typed};

/// Defines functions of the world, and a table `BUILTINS` that declares them.
///
/// ```text
/// builtins! {
///     /// The manual's entry.
///     #[methods("remove", "take")]
///     #[functions("removeAt")]
///     #[effects(MUTATES, WAITS)]
///     #[result(Ty::Same)]
///     fn array_remove(world, array: &Array, index: i64) -> Outcome<Value> { ... }
/// }
/// ```
///
/// Each attribute is optional, but they come in this order. The declaration is derived from the Rust types, through
/// [`Parameter`] and [`Returned`]: an `Outcome` adds `THROWS`, and only a bare `Value` needs `#[result]`. A
/// built-in may be an `unsafe fn`, if only generated code can keep its contract.
#[macro_export]
macro_rules! builtins {
    ($(
        $(#[doc = $doc:literal])*
        $(#[methods($($method:literal),+)])?
        $(#[functions($($function:literal),+)])?
        $(#[effects($($effect:ident),+)])?
        $(#[result($ty:expr)])?
        $($head:ident)+($world:ident $(, $param:ident: $type:ty)* $(,)?) $(-> $result:ty)? $body:block
    )*) => {
        $(
            $(#[doc = $doc])*
            #[inline(always)]
            pub $($head)+($world: &$crate::World $(, $param: $type)*) $(-> $result)? $body
        )*

        pub const BUILTINS: &[$crate::abi::signature::Builtin] = &[$({
            use $crate::Returned;
            use $crate::abi::signature::{Builtin, Code, Effects};

            #[allow(unreachable_code, unused_unsafe, reason = "a built-in may never return, and may take no argument")]
            unsafe extern "C" fn entry(
                $world: &$crate::World
                $(, $param: <$type as $crate::Parameter>::Abi)*
            ) -> $crate::abi::Value {
                let function = $crate::builtins!(@function $($head)+);
                // SAFETY: generated code calls a built-in as it is declared.
                let result = unsafe { function($world $(, $crate::Argument::from_abi(&$param))*) };
                result.into_abi($world)
            }

            type Output = $crate::builtins!(@first $($result,)? (),);
            let methods: &[&str] = &[$($($method),+)?];
            let functions: &[&str] = &[$($($function),+)?];
            let result = [$($ty,)? <Output as Returned>::TY][0];
            assert!(!matches!(result, $crate::abi::signature::Ty::Any), "declare the type of the result with #[result]");
            let words = 1 $(+ <$type as $crate::Parameter>::TY.words())*;
            assert!(words <= 6, "the world and the arguments must fit in six registers");
            Builtin {
                name: $crate::builtins!(@name $($head)+),
                methods,
                functions,
                params: &[$($crate::abi::signature::Param {
                    name: stringify!($param),
                    ty: <$type as $crate::Parameter>::TY,
                    owned: <$type as $crate::Parameter>::OWNED,
                }),*],
                result,
                effects: <Output as Returned>::EFFECTS.and(Effects::PURE)$($(.and(Effects::$effect))+)?,
                doc: if methods.is_empty() && functions.is_empty() { "" } else { concat!($($doc),*).trim_ascii() },
                code: Code(entry as *const ()),
            }
        }),*];
    };
    (@function $(unsafe)? fn $name:ident) => { $name };
    (@name $(unsafe)? fn $name:ident) => { stringify!($name) };
    (@first $first:ty, $($rest:ty,)*) => { $first };
}
