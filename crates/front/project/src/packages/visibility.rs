//! Which files of a program may name each other's declarations.

use super::graph::PackageId;
use meguru_base::FileId;

#[derive(Clone, Debug, Default)]
pub struct Visibility {
    /// By file id. Any later file, such as a manifest, is the application's.
    pub(crate) package_of_file: Vec<PackageId>,
    /// The entry is a file of a fetched package, so no file is the user's own.
    pub(crate) entry_is_fetched: bool,
    /// By package.
    pub(crate) dependencies: Vec<Vec<PackageId>>,
}

impl Visibility {
    fn package(&self, file: FileId) -> PackageId {
        self.package_of_file.get(file.0 as usize).copied().unwrap_or(PackageId::APPLICATION)
    }

    pub fn in_dependency(&self, file: FileId) -> bool {
        self.entry_is_fetched || self.package(file) != PackageId::APPLICATION
    }

    pub fn in_one_package(&self, first: FileId, second: FileId) -> bool {
        self.package(first) == self.package(second)
    }

    /// A file sees those of its own package, and of the packages that its manifest names.
    pub fn sees(&self, user: FileId, owner: FileId) -> bool {
        let named = self.dependencies.get(self.package(user).index());
        self.in_one_package(user, owner) || named.is_some_and(|named| named.contains(&self.package(owner)))
    }
}
