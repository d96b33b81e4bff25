//! The memory of a heap's pages: chunks from the operating system, to which pages that stay empty are given back.

use super::pages::Page;
use crate::host::memory::out_of_memory;
use meguru_abi::page::{CHUNK_SIZE, SIZE};
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};
use std::ptr::NonNull;

const PAGES: usize = CHUNK_SIZE / SIZE;
/// Where a chunk keeps its number, in its first page, after the descriptions of its pages.
const NUMBER: usize = PAGES * size_of::<Page>();

/// Bit `n` of each set stands for page `n`.
struct Chunk {
    start: NonNull<u8>,
    empty: u128,
    /// The empty pages that still take memory.
    spare: u128,
}

#[derive(Default)]
pub(super) struct Chunks {
    all: Vec<Chunk>,
    /// No earlier chunk has an empty page.
    first_with_room: usize,
    spare_pages: usize,
}

impl Chunks {
    /// The lowest empty page. So what is made together lies together, and the last chunks drain.
    pub fn take_page(&mut self) -> &'static Page {
        while self.all.get(self.first_with_room).is_some_and(|chunk| chunk.empty == 0) {
            self.first_with_room += 1;
        }
        if self.first_with_room == self.all.len() {
            self.all.push(Chunk::map(self.all.len()));
        }
        let chunk = &mut self.all[self.first_with_room];
        let index = chunk.empty.trailing_zeros() as usize;
        self.spare_pages -= (chunk.spare >> index & 1) as usize;
        chunk.empty &= !(1 << index);
        chunk.spare &= !(1 << index);
        chunk.page(index)
    }

    pub fn return_page(&mut self, page: &Page) {
        let offset = page.start().addr().get() % CHUNK_SIZE;
        // SAFETY: the page is in a chunk, whose number `Chunk::map` wrote there.
        let number: usize = unsafe { page.start().sub(offset).add(NUMBER).cast().read() };
        let chunk = &mut self.all[number];
        chunk.empty |= 1 << (offset / SIZE);
        chunk.spare |= 1 << (offset / SIZE);
        self.spare_pages += 1;
        self.first_with_room = self.first_with_room.min(number);
    }

    pub fn pages_in_use(&self) -> impl Iterator<Item = &'static Page> {
        self.all
            .iter()
            .flat_map(|chunk| (1..PAGES).filter(|index| chunk.empty >> index & 1 == 0).map(|index| chunk.page(index)))
    }

    pub fn spare_bytes(&self) -> usize {
        self.spare_pages * SIZE
    }

    /// Gives back the spare pages of the last chunks, until no more than `bytes` are left.
    pub fn trim_to(&mut self, bytes: usize) {
        for chunk in self.all.iter_mut().rev() {
            if self.spare_pages * SIZE <= bytes {
                break;
            }
            self.spare_pages -= chunk.spare.count_ones() as usize;
            chunk.give_back_spare_pages();
        }
    }
}

impl Chunk {
    fn map(number: usize) -> Self {
        let (access, size) = (ProtFlags::READ | ProtFlags::WRITE, 2 * CHUNK_SIZE);
        // SAFETY: the mapping is new, and only its two unaligned ends are removed.
        unsafe {
            let mapped = mmap_anonymous(std::ptr::null_mut(), size, access, MapFlags::PRIVATE);
            let mapped = mapped.unwrap_or_else(|_| out_of_memory(CHUNK_SIZE));
            // The highest place adjoins the chunk that was mapped before, so the kernel needs no record for each.
            let before = CHUNK_SIZE - mapped.addr() % CHUNK_SIZE;
            let start = mapped.byte_add(before);
            _ = munmap(mapped, before);
            _ = munmap(start.byte_add(CHUNK_SIZE), CHUNK_SIZE - before);
            // A small heap would only pay for clearing a huge page. One that has filled a chunk will fill the next.
            _ = madvise(start, CHUNK_SIZE, if number == 0 { Advice::LinuxNoHugepage } else { Advice::LinuxHugepage });
            start.byte_add(NUMBER).cast::<usize>().write(number);
            Self { start: NonNull::new_unchecked(start.cast()), empty: !1, spare: 0 }
        }
    }

    fn page(&self, index: usize) -> &'static Page {
        // SAFETY: the page is in this chunk, which lasts as long as any of its cells is used.
        unsafe { Page::of(self.start.add(index * SIZE)) }
    }

    fn give_back_spare_pages(&mut self) {
        while self.spare != 0 {
            let first = self.spare.trailing_zeros();
            let run = (self.spare >> first).trailing_ones();
            self.spare &= !(((1 << run) - 1) << first);
            // SAFETY: the pages hold nothing. They stay mapped, and read as zeroes.
            _ = unsafe {
                madvise(
                    self.start.add(first as usize * SIZE).as_ptr().cast(),
                    run as usize * SIZE,
                    Advice::LinuxDontNeed,
                )
            };
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: a chunk goes with its world, which no cell outlives.
        _ = unsafe { munmap(self.start.as_ptr().cast(), CHUNK_SIZE) };
    }
}
