//! The Rust types of the parameters and results of built-ins, each tied to its declared type and its words.

use crate::abi::Value;
use crate::object::{Native, Object, Payload};
use crate::signature::{Effects, Ty};
use crate::string::Str;
use crate::value::Outcome;

pub trait Argument {
    /// One word, or a `Value` if the type takes two.
    type Abi;
    const TY: Ty;
    const OWNED: bool = false;

    fn from_abi(abi: Self::Abi) -> Self;
}

pub trait Returned {
    const TY: Ty;
    const EFFECTS: Effects = Effects::PURE;

    fn into_value(self) -> Value;
}

/// An argument whose reference the built-in takes over.
pub struct Own<T>(pub T);
/// A word that only generated code passes.
#[derive(Clone, Copy)]
pub struct Raw(pub u64);
/// The text of any value.
#[derive(Clone, Copy)]
pub struct Text(pub Str);
/// An element of the first argument.
#[derive(Clone, Copy)]
pub struct Element(pub Value);
/// A result that is `END` when there is none.
pub struct OrEnd<T>(pub Option<T>);
pub enum Never {}

macro_rules! arguments {
    ($($type:ty: $ty:ident, |$word:ident: $abi:ty| $convert:expr;)*) => {$(
        impl Argument for $type {
            type Abi = $abi;
            const TY: Ty = Ty::$ty;

            #[inline]
            fn from_abi($word: $abi) -> Self {
                $convert
            }
        }
    )*};
}

arguments! {
    i64: Int, |word: i64| word;
    f64: Float, |word: u64| f64::from_bits(word);
    bool: Bool, |word: u64| word != 0;
    Str: Str, |word: u64| Str::from_word(word);
    Text: Text, |word: u64| Text(Str::from_word(word));
    Raw: Raw, |word: u64| Raw(word);
    Object: Raw, |object: Object| object;
    Value: Any, |value: Value| value;
    Element: Element, |value: Value| Element(value);
}

impl<T: Payload> Argument for Native<T> {
    type Abi = Object;
    const TY: Ty = Ty::Native(T::CLASS);

    #[inline]
    fn from_abi(object: Object) -> Self {
        Self::of(object)
    }
}

impl<T: Argument> Argument for Own<T> {
    type Abi = T::Abi;
    const TY: Ty = T::TY;
    const OWNED: bool = true;

    #[inline]
    fn from_abi(abi: T::Abi) -> Self {
        Self(T::from_abi(abi))
    }
}

macro_rules! results {
    ($($type:ty: $ty:ident, |$result:pat_param| $convert:expr;)*) => {$(
        impl Returned for $type {
            const TY: Ty = Ty::$ty;

            #[inline]
            fn into_value(self) -> Value {
                let $result = self;
                $convert
            }
        }
    )*};
}

results! {
    (): Null, |()| Value::NULL;
    i64: Int, |number| number.into();
    f64: Float, |number| number.into();
    bool: Bool, |truth| truth.into();
    Str: Str, |text| text.into();
    Raw: Raw, |word| Value::word(word.0);
    Value: Any, |value| value;
    Element: Element, |element| element.0;
    Never: Never, |never| match never {};
}

impl<T: Payload> Returned for Native<T> {
    const TY: Ty = Ty::Native(T::CLASS);

    #[inline]
    fn into_value(self) -> Value {
        self.into()
    }
}

impl<T: Returned> Returned for Option<T> {
    const TY: Ty = Ty::Or(&[T::TY, Ty::Null]);

    #[inline]
    fn into_value(self) -> Value {
        self.map_or(Value::NULL, T::into_value)
    }
}

impl<T: Returned> Returned for OrEnd<T> {
    const TY: Ty = Ty::Or(&[T::TY, Ty::End]);

    #[inline]
    fn into_value(self) -> Value {
        self.0.map_or(Value::END, T::into_value)
    }
}

impl<T: Returned> Returned for Outcome<T> {
    const TY: Ty = T::TY;
    const EFFECTS: Effects = Effects::THROWS;

    #[inline]
    fn into_value(self) -> Value {
        self.map_or_else(Value::from, T::into_value)
    }
}
