//! Arrays. Any handle may change one, so its elements are given out owned.

mod search;
mod storage;

use crate::declare::Typed;
use crate::heap::{Heap, Journey, Object, Visit, for_each_element};
use crate::world::{Borrowed, Carry, Counted, Descriptor, Handle, Native, Sending, Trace, Tracing, Value, World};
use meguru_abi::signature::Ty;
use meguru_abi::{self as abi, TAG_FLOAT, TAG_INT, TAG_WORD, class};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::Range;
use storage::Storage;

/// The storage counts nothing, so this owns a reference for each element in it.
#[repr(transparent)]
pub struct Array(UnsafeCell<Storage>);

impl Native for Array {
    const NAME: &'static str = "ArrayBox";
    const PUBLIC: bool = true;
    const SENDING: Option<Sending<Self>> = Sending::CARRY;
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;
    const TEXT_OF_CYCLE: Option<&'static str> = Some("[...]");

    #[inline]
    fn text(&self, out: &mut String, piece: usize) -> Option<Value> {
        let element = self.get(piece);
        *out += match (piece, &element) {
            (0, None) => "[]",
            (0, Some(_)) => "[",
            (_, Some(_)) => ", ",
            (_, None) => "]",
        };
        element
    }
}

// SAFETY: the descriptor below is listed at this number.
unsafe impl crate::world::Class for Array {
    const ID: abi::ClassId = class::ARRAY;
}

/// So many arrays die that they are handed the heap, where a `drop` would have to find it.
pub(crate) const DESCRIPTOR: Descriptor = {
    unsafe fn release(heap: &Heap, object: Object) {
        // SAFETY: the array is dead, so its references and its storage are ours to give up.
        unsafe {
            for_each_element(object, |child| heap.release_child(child));
            object.read::<Storage>(abi::header::SIZE as u32).free(heap);
            heap.free_object(object);
        }
    }
    let mut descriptor = Descriptor::of::<Array>();
    descriptor.reclaim.release = release;
    descriptor
};

// SAFETY: the array owns each element, and its release only counts them down.
unsafe impl Trace for Array {
    unsafe fn trace(&self, visit: Visit) -> usize {
        // SAFETY: the array keeps its elements alive, and `visit` does not change it.
        unsafe { for_each_element(Handle::object_of(self), visit) };
        self.len()
    }
}

// SAFETY: it holds only its elements, and takes its storage along.
unsafe impl Carry for Array {
    fn copy(&self, world: &World) -> Self {
        let copy = Self::of(Storage::with_room(&world.heap, self.kind(), 0, self.len().max(1)));
        copy.fill_from(self, 0..self.len());
        copy
    }

    unsafe fn travel(&mut self, journey: &Journey) {
        // SAFETY: as the caller promises.
        unsafe { self.0.get_mut().travel(journey) }
    }

    unsafe fn replace_children(&mut self, world: &World, replace: &mut dyn FnMut(Value) -> Value) {
        let storage = self.0.get_mut();
        let traced = storage.traced().len();
        for index in 0..traced {
            // SAFETY: the element moves out, and its replacement takes its place.
            let element = unsafe { Value::from_raw(storage.get(index).unwrap_or_default()) };
            storage.replace(&world.heap, index, replace(element).into_raw());
        }
    }

    fn step_to(&self, child: &Value) -> Option<String> {
        self.iter().position(|element| element == *child).map(|index| format!("[{index}]"))
    }
}

/// Takes over an element that has left the storage.
#[inline(always)]
unsafe fn taken(element: Option<abi::Value>) -> Option<Value> {
    // SAFETY: the array owned it.
    element.map(|element| unsafe { Value::from_raw(element) })
}

impl Array {
    /// Runs `action`, which neither reaches an array nor drops a handle.
    #[inline(always)]
    unsafe fn with<R>(&self, action: impl FnOnce(&mut Storage) -> R) -> R {
        // SAFETY: so this is the only reference to the storage.
        action(unsafe { &mut *self.0.get() })
    }

    #[inline(always)]
    fn of(storage: Storage) -> Self {
        Self(UnsafeCell::new(storage))
    }

    #[inline]
    pub fn create(world: &World) -> Handle<Self> {
        Handle::new(world, Self::of(Storage::EMPTY))
    }

    /// An empty array with room for `capacity` elements, which is not 0, and whose first is likely to have tag `kind`.
    #[inline(always)]
    pub(crate) fn expecting(world: &World, kind: u64, capacity: usize) -> Handle<Self> {
        if capacity > abi::array::MOST_INLINE || kind == abi::array::MIXED {
            return Handle::new(world, Self::of(Storage::with_room(&world.heap, kind, 0, capacity)));
        }
        // SAFETY: the cell has room for the storage, and for the elements after it.
        unsafe {
            let object = world.heap.new_object(class::ARRAY, abi::array::TAIL as usize + 8 * capacity);
            let data = object.cell().add(abi::array::TAIL as usize).cast();
            object.write(abi::header::SIZE as u32, Storage::inline(kind, data, capacity));
            Handle::from_object(object)
        }
    }

    /// `count` references to `value`.
    #[inline(always)]
    pub fn filled(world: &World, count: usize, value: &Value) -> Handle<Self> {
        if count == 0 {
            return Self::create(world);
        }
        let array = Self::expecting(world, value.raw().tag, count);
        if let Some(object) = value.as_object() {
            object.add_references(count as u64);
        }
        // SAFETY: the references have been counted.
        unsafe { array.with(|storage| storage.fill(count, value.raw())) };
        array
    }

    /// This array is new, of the source's kind, and has room for the range.
    fn fill_from(&self, source: &Self, range: Range<usize>) {
        // SAFETY: the two are distinct, and the source keeps the elements alive.
        unsafe {
            let storage = &mut *self.0.get();
            storage.fill_from(&*source.0.get(), range);
            for child in storage.traced().filter_map(|element| Object::from_value(element)) {
                child.add_references(1);
            }
        }
    }

    /// A new array with the elements in `range`.
    pub fn slice(&self, world: &World, range: Range<usize>) -> Handle<Self> {
        if range.is_empty() {
            return Self::create(world);
        }
        let copy = Self::expecting(world, self.kind(), range.len());
        copy.fill_from(self, range);
        copy
    }

    #[inline]
    pub fn len(&self) -> usize {
        // SAFETY: it only reads.
        unsafe { self.with(|storage| storage.len()) }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The tag that all elements share, or `MIXED`.
    #[inline]
    pub fn kind(&self) -> u64 {
        // SAFETY: it only reads.
        unsafe { self.with(|storage| storage.kind()) }
    }

    /// The element at `index`, without counting it.
    ///
    /// # Safety
    /// The array keeps that element for as long as the result is used.
    #[inline]
    pub unsafe fn peek(&self, index: usize) -> Option<Borrowed<'_, Value>> {
        // SAFETY: it only reads, and the caller answers for the element.
        unsafe { Some(Borrowed::new(self.with(|storage| storage.get(index))?)) }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Value> {
        // SAFETY: the element is counted at once.
        unsafe { self.peek(index) }.map(Borrowed::owned)
    }

    /// Goes by index, so it sees any change that is made meanwhile.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Value> {
        (0..).map_while(|index| self.get(index))
    }

    /// The position of `number`, in an array whose kind is integer.
    #[inline]
    pub(crate) fn position_of_bits(&self, bits: u64) -> Option<usize> {
        // SAFETY: it only reads.
        unsafe { self.with(|storage| search::position(storage.bits(), bits)) }
    }

    #[inline(always)]
    pub fn push(&self, world: &World, value: Value) {
        // SAFETY: the reference moves into the storage.
        unsafe { self.with(|storage| storage.push(&world.heap, value.into_raw())) }
    }

    /// Puts `value` in the place of the element at `index` and gives that, or appends it if `index` is the length.
    #[inline]
    pub fn set(&self, world: &World, index: usize, value: Value) -> Option<Value> {
        if index == self.len() {
            self.push(world, value);
            return None;
        }
        // SAFETY: one reference moves in, and one out.
        unsafe { taken(Some(self.with(|storage| storage.replace(&world.heap, index, value.into_raw())))) }
    }

    #[inline]
    pub fn pop(&self) -> Option<Value> {
        // SAFETY: the reference moves out.
        unsafe { taken(self.with(Storage::pop)) }
    }

    /// Takes constant time at either end.
    #[inline]
    pub fn remove(&self, index: usize) -> Option<Value> {
        // SAFETY: the reference moves out.
        unsafe { taken(self.with(|storage| storage.remove(index))) }
    }

    /// `index` is at most the length. It takes constant time at either end.
    pub fn insert(&self, world: &World, index: usize, value: Value) {
        // SAFETY: the reference moves into the storage.
        unsafe { self.with(|storage| storage.insert(&world.heap, index, value.into_raw())) }
    }

    /// Releases the elements from `length` on, and keeps the storage.
    pub fn truncate(&self, length: usize) {
        // SAFETY: numbers are not counted.
        unsafe { self.with(|storage| storage.truncate_numbers(length)) };
        while self.len() > length {
            self.pop();
        }
    }

    pub fn reverse(&self) {
        // SAFETY: the elements only change places.
        unsafe { self.with(Storage::reverse) }
    }

    /// Sorts stably. Integers alone are put in ascending order, without asking `order`.
    ///
    /// # Safety
    /// `order` does not reach this array.
    #[inline]
    pub(crate) unsafe fn sort_by(&self, order: impl Fn(&Value, &Value) -> std::cmp::Ordering) {
        // SAFETY: the elements only change places, and the array keeps them alive meanwhile.
        unsafe {
            let order =
                |left: abi::Value, right: abi::Value| order(Value::from_raw_ref(&left), Value::from_raw_ref(&right));
            let float = |bits| abi::Value { tag: TAG_FLOAT, bits };
            self.with(|storage| match storage.kind() {
                TAG_INT => storage.bits_mut().sort_unstable_by_key(|&bits| bits as i64),
                TAG_FLOAT => storage.bits_mut().sort_by(|&left, &right| order(float(left), float(right))),
                _ => storage.sort_by(order),
            });
        }
    }
}

/// A new array whose elements the compiler is told to be `T`.
pub struct ArrayOf<T>(Handle<Array>, PhantomData<T>);

impl<T: Typed> ArrayOf<T> {
    pub fn new(world: &World) -> Self {
        Self(Array::create(world), PhantomData)
    }

    #[inline]
    pub fn push(&mut self, world: &World, element: T) {
        self.0.push(world, element.into());
    }

    #[inline]
    pub fn collect(world: &World, elements: impl IntoIterator<Item = T>) -> Self {
        let elements = elements.into_iter();
        let mut array = match elements.size_hint().0 {
            0 => Self::new(world),
            fewest => Self(Array::expecting(world, TAG_WORD, fewest), PhantomData),
        };
        for element in elements {
            array.push(world, element);
        }
        array
    }
}

impl ArrayOf<i64> {
    pub fn from_bytes(world: &World, bytes: &[u8]) -> Self {
        Self::collect(world, bytes.iter().map(|&byte| byte.into()))
    }
}

impl<T> From<ArrayOf<T>> for Value {
    #[inline]
    fn from(array: ArrayOf<T>) -> Self {
        array.0.into()
    }
}

// SAFETY: only a `T` can have been put in it.
unsafe impl<T: Typed> Typed for ArrayOf<T> {
    const TY: Ty = Ty::ArrayOf(&T::TY);
}
