//! Digests, checksums, HMAC and secure random bytes.

#![forbid(unsafe_code)]

use crate::bytes::{Bytes, Data, zeros};
use crate::io::io_error;
use hmac::digest::{FixedOutput, Update};
use hmac::{Hmac, KeyInit};
use md5::Md5;
use meguru_core::{ErrorKind, Handle, Native, Outcome, Str, Value, builtins};
use sha1::Sha1;
use sha2::{Sha256, Sha512};
use std::cell::RefCell;

crate::subject! {
    classes: [Hasher],
    builtins: [BUILTINS],
    hako: ["hash.hako"],
}

trait Algorithm {
    fn absorb(&mut self, bytes: &[u8]);
    /// Of all that it has absorbed so far.
    fn digest(&self) -> Vec<u8>;
}

/// One that has the interface of the `digest` crate.
#[derive(Default)]
struct Standard<T>(T);

impl<T: Update + FixedOutput + Clone> Algorithm for Standard<T> {
    fn absorb(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn digest(&self) -> Vec<u8> {
        self.0.clone().finalize_fixed().to_vec()
    }
}

impl Algorithm for blake3::Hasher {
    fn absorb(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }

    fn digest(&self) -> Vec<u8> {
        self.finalize().as_bytes().to_vec()
    }
}

impl Algorithm for crc32fast::Hasher {
    fn absorb(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }

    fn digest(&self) -> Vec<u8> {
        self.clone().finalize().to_be_bytes().to_vec()
    }
}

fn keyed<T: KeyInit + Update + FixedOutput + Clone + 'static>(key: &[u8]) -> Box<dyn Algorithm> {
    Box::new(Standard(T::new_from_slice(key).expect("HMAC takes a key of any length")))
}

struct Hasher(RefCell<Box<dyn Algorithm>>);

impl Native for Hasher {
    const NAME: &'static str = "HashBox";
    const PUBLIC: bool = true;
}

builtins! {
    #[effects(EXTERNAL)]
    fn hash_new(world, algorithm: &Str) -> Outcome<Handle<Hasher>> {
        let algorithm: Box<dyn Algorithm> = match &**algorithm {
            "sha256" => Box::<Standard<Sha256>>::default(),
            "sha512" => Box::<Standard<Sha512>>::default(),
            "sha1" => Box::<Standard<Sha1>>::default(),
            "md5" => Box::<Standard<Md5>>::default(),
            "blake3" => Box::<blake3::Hasher>::default(),
            "crc32" => Box::<crc32fast::Hasher>::default(),
            other => {
                let message = format!("`{other}` is not a hash: use sha256, sha512, sha1, md5, blake3 or crc32");
                return Err(world.throw(ErrorKind::ValueError, message));
            }
        };
        Ok(Handle::new(world, Hasher(algorithm.into())))
    }

    #[effects(EXTERNAL)]
    fn hash_new_keyed(world, algorithm: &Str, key: &Value) -> Outcome<Handle<Hasher>> {
        let key = Data::of(world, key)?;
        let algorithm = match &**algorithm {
            "sha256" => keyed::<Hmac<Sha256>>(&key),
            "sha512" => keyed::<Hmac<Sha512>>(&key),
            "sha1" => keyed::<Hmac<Sha1>>(&key),
            "md5" => keyed::<Hmac<Md5>>(&key),
            other => {
                let message = format!("`{other}` is not a hash for HMAC: use sha256, sha512, sha1 or md5");
                return Err(world.throw(ErrorKind::ValueError, message));
            }
        };
        Ok(Handle::new(world, Hasher(algorithm.into())))
    }

    /// Takes in the next piece of text or bytes.
    #[methods("update")]
    #[effects(EXTERNAL)]
    fn hash_update(world, hasher: &Hasher, data: &Value) -> Outcome<()> {
        hasher.0.borrow_mut().absorb(&Data::of(world, data)?);
        Ok(())
    }

    /// The digest of the pieces so far, as bytes.
    #[methods("bytes")]
    #[effects(EXTERNAL)]
    fn hash_bytes(world, hasher: &Hasher) -> Handle<Bytes> {
        Bytes::create(world, hasher.0.borrow().digest())
    }

    #[effects(EXTERNAL)]
    fn secure_random_bytes(world, count: i64) -> Outcome<Handle<Bytes>> {
        let mut bytes = zeros(world, count)?;
        getrandom::fill(&mut bytes).map_err(|error| io_error(world, "get", "random bytes", &std::io::Error::other(error.to_string())))?;
        Ok(Bytes::create(world, bytes))
    }
}
