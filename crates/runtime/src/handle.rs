//! Resources of the library, such as open files. One is closed by dropping it, at the latest when its handle dies.

use crate::abi::{ClassId, class};
use crate::builtins;
use crate::image::ErrorKind;
use crate::object::{Native, Payload};
use crate::value::Outcome;
use crate::world::World;
use std::any::Any;

pub struct Handle(Option<Box<dyn Any>>);

impl Payload for Handle {
    const CLASS: ClassId = class::HANDLE;
}

impl Handle {
    /// `resource` must hold no counted reference.
    pub fn create(world: &mut World, resource: impl Any) -> Native<Self> {
        world.has_made_handles = true;
        Native::new(world, Self(Some(Box::new(resource))))
    }

    /// The resource, or `IoError` once it is closed.
    #[inline]
    pub fn open<T: Any>(&mut self, world: &mut World) -> Outcome<&mut T> {
        let resource = self.0.as_mut().and_then(|resource| resource.downcast_mut());
        resource.ok_or_else(|| world.throw(ErrorKind::IoError, "it has been closed"))
    }
}

builtins! {
    #[effects(EXTERNAL)]
    fn handle_close(_world, mut handle: Native<Handle>) {
        handle.0 = None;
    }
}
