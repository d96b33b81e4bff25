//! Makes compiled code a part of an existing executable, with its symbols and its line tables. Debuggers and profilers
//! then find it in the file, as if one linker had made the whole.
//!
//! Nothing moves. The code takes over the program header of the host's notes, which must go in any case: a profiler
//! would take all executables with the host's build id for one. New tables of symbols and sections follow the code.

use super::linked::Linked;
use super::{DEBUG_SECTIONS, Elf, Unreadable};
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::read::elf::{ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSegment, U16, U32, U64, pod};

/// The largest page that Linux uses on either architecture.
const PAGE: u64 = 64 << 10;

/// The first place that an executable leaves free.
pub struct Room {
    pub address: u64,
    /// From the executable's header, wherever that is loaded.
    pub distance: usize,
    /// In the file. It is as far from the address as in the host's code, since `perf` finds lines only there.
    offset: u64,
}

pub fn room_in(host: &[u8]) -> Result<Room, Unreadable> {
    let host = Elf::parse(host)?;
    let start = host.segments().next().ok_or("it has no segment")?.address();
    let end = host.segments().map(|segment| segment.address() + segment.size()).max();
    let text = host.section_by_name(".text").ok_or("it has no code")?;
    let shift = text.address() - text.elf_section_header().sh_offset(LE);
    let address = end.unwrap_or(start).max(host.data().len() as u64 + shift).next_multiple_of(PAGE);
    Ok(Room { address, distance: (address - start) as usize, offset: address - shift })
}

/// The code was linked for the [`Room`] in the host.
pub fn graft(host: &[u8], linked: &Linked) -> Result<Vec<u8>, Unreadable> {
    let (parsed, room) = (Elf::parse(host)?, room_in(host)?);
    let mut output = Output::new(&parsed)?;
    output.bytes.resize(room.offset as usize, 0);
    let text = output.add(".text.hako", elf::SHT_PROGBITS, &linked.code, 64);
    output.sections[text].sh_addr.set(LE, room.address);
    output.sections[text].sh_flags.set(LE, (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into());
    for (name, data) in &linked.debug_sections {
        output.add(name, elf::SHT_PROGBITS, data, 8);
    }
    output.add_symbols(&parsed, linked, text)?;
    output.load(&parsed, text)?;
    output.finish()
}

struct Output {
    bytes: Vec<u8>,
    /// The host's keep their numbers, by which its symbols name them.
    sections: Vec<SectionHeader64<LE>>,
    section_names: Vec<u8>,
}

impl Output {
    fn new(host: &Elf) -> Result<Output, Unreadable> {
        let table = host.elf_section_table();
        let mut output = Output { bytes: host.data().to_vec(), sections: Vec::new(), section_names: vec![0] };
        let blank = *table.iter().next().ok_or("it has no sections")?;
        for &(mut section) in table.iter() {
            let name = str::from_utf8(table.section_name(LE, &section)?)?;
            let is_replaced = section.sh_type(LE) == elf::SHT_NOTE
                || name.starts_with(DEBUG_SECTIONS)
                || ["", ".symtab", ".strtab", ".shstrtab", ".gnu_debuglink"].contains(&name);
            if is_replaced {
                section = blank;
            } else {
                section.sh_name.set(LE, add_string(&mut output.section_names, name));
            }
            output.sections.push(section);
        }
        Ok(output)
    }

    /// Gives where the data starts.
    fn append(&mut self, data: &[u8], alignment: u64) -> u64 {
        let start = (self.bytes.len() as u64).next_multiple_of(alignment);
        self.bytes.resize(start as usize, 0);
        self.bytes.extend(data);
        start
    }

    /// Gives the number of the new section.
    fn add(&mut self, name: &str, kind: u32, data: &[u8], alignment: u64) -> usize {
        let section = SectionHeader64 {
            sh_name: U32::new(LE, add_string(&mut self.section_names, name)),
            sh_type: U32::new(LE, kind),
            sh_offset: U64::new(LE, self.append(data, alignment)),
            sh_size: U64::new(LE, data.len() as u64),
            sh_addralign: U64::new(LE, alignment),
            ..self.sections[0]
        };
        self.sections.push(section);
        self.sections.len() - 1
    }

    fn add_symbols(&mut self, host: &Elf, linked: &Linked, text: usize) -> Result<(), Unreadable> {
        let (mut symbols, mut names) = (vec![Sym64::<LE>::default()], vec![0]);
        if let own = host.elf_symbol_table()
            && !own.is_empty()
        {
            let own_names = host.elf_section_table().section(own.string_section())?.data(LE, host.data())?;
            (symbols, names) = (own.symbols().to_vec(), own_names.to_vec());
        }
        let locals = symbols.iter().take_while(|symbol| symbol.st_bind() == elf::STB_LOCAL).count();
        symbols.extend(linked.functions.iter().map(|function| Sym64 {
            st_name: U32::new(LE, add_string(&mut names, &function.name)),
            st_info: elf::STB_GLOBAL << 4 | elf::STT_FUNC,
            st_other: elf::STV_DEFAULT,
            st_shndx: U16::new(LE, text as u16),
            st_value: U64::new(LE, self.sections[text].sh_addr(LE) + u64::from(function.start)),
            st_size: U64::new(LE, function.size.into()),
        }));
        let names = self.add(".strtab", elf::SHT_STRTAB, &names, 1);
        let table = self.add(".symtab", elf::SHT_SYMTAB, pod::bytes_of_slice(&symbols), 8);
        self.sections[table].sh_link.set(LE, names as u32);
        self.sections[table].sh_info.set(LE, locals as u32);
        self.sections[table].sh_entsize.set(LE, size_of::<Sym64<LE>>() as u64);
        Ok(())
    }

    /// Has the kernel map the section, after the host's segments.
    fn load(&mut self, host: &Elf, section: usize) -> Result<(), Unreadable> {
        let (section, mut headers) = (self.sections[section], host.elf_program_headers().to_vec());
        let count = headers.len();
        headers.retain(|header| header.p_type(LE) != elf::PT_NOTE);
        if headers.len() == count {
            return Err("it has no program header to spare".into());
        }
        let segment = ProgramHeader64 {
            p_type: U32::new(LE, elf::PT_LOAD),
            p_flags: U32::new(LE, elf::PF_R | elf::PF_X),
            p_offset: section.sh_offset,
            p_vaddr: section.sh_addr,
            p_paddr: section.sh_addr,
            p_filesz: section.sh_size,
            p_memsz: section.sh_size,
            p_align: headers
                .iter()
                .find(|header| header.p_type(LE) == elf::PT_LOAD)
                .ok_or("it has no segment")?
                .p_align,
        };
        headers.push(segment);
        headers.resize(count, ProgramHeader64 { p_type: U32::new(LE, elf::PT_NULL), ..segment });
        let (start, headers) = (host.elf_header().e_phoff.get(LE) as usize, pod::bytes_of_slice(&headers));
        self.bytes[start..][..headers.len()].copy_from_slice(headers);
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<u8>, Unreadable> {
        // This table holds its own name too, at the place where `add` is about to put it.
        const NAME: &str = ".shstrtab";
        let mut section_names = self.section_names.clone();
        add_string(&mut section_names, NAME);
        let names = self.add(NAME, elf::SHT_STRTAB, &section_names, 1);
        let sections = std::mem::take(&mut self.sections);
        let start = self.append(pod::bytes_of_slice(&sections), 8);
        let (header, _) = pod::from_bytes_mut::<FileHeader64<LE>>(&mut self.bytes).map_err(|()| "it has no header")?;
        header.e_shoff.set(LE, start);
        header.e_shnum.set(LE, sections.len() as u16);
        header.e_shstrndx.set(LE, names as u16);
        Ok(self.bytes)
    }
}

/// Gives where it starts in the table.
fn add_string(table: &mut Vec<u8>, text: &str) -> u32 {
    let start = table.len() as u32;
    table.extend(text.bytes().chain([0]));
    start
}
