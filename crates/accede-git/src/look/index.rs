//! Reading the ordinary forms of git's index, versions 2 and 3, in place. See gitformat-index(5).

pub struct Index<'a> {
    /// Sorted by path.
    pub entries: Vec<Entry<'a>>,
    /// The tree that these entries make, as git last worked it out.
    pub tree: &'a [u8],
    /// Whether any entry is marked `assume-unchanged` or `skip-worktree`.
    pub has_marks: bool,
}

pub struct Entry<'a> {
    pub path: &'a [u8],
    pub id: &'a [u8],
    stat: &'a [u8],
}

/// What git remembers of a file. Each number is cut to 32 bits; times are seconds and nanoseconds.
#[derive(PartialEq, Eq)]
pub struct Stamp {
    pub changed: (u32, u32),
    pub modified: (u32, u32),
    pub inode: u32,
    pub mode: u32,
    pub size: u32,
}

const STAT_LENGTH: usize = 40;
const ASSUME_UNCHANGED: u16 = 0x8000;
const HAS_MORE_FLAGS: u16 = 0x4000;
const MERGE_STAGE: u16 = 0x3000;
const INTENT_TO_ADD: u8 = 0x20;

impl<'a> Index<'a> {
    /// `None` for an index that is damaged, compressed, split, sparse or conflicted, or whose tree is unknown.
    pub fn parse(bytes: &'a [u8], id_length: usize) -> Option<Self> {
        let (header, mut rest) = bytes.split_at_checked(12)?;
        if !header.starts_with(b"DIRC") || !matches!(word(header, 1), 2 | 3) {
            return None;
        }
        let mut entries = Vec::with_capacity((word(header, 2) as usize).min(rest.len() / STAT_LENGTH));
        let mut has_marks = false;
        for _ in 0..word(header, 2) {
            let (stat, tail) = rest.split_at_checked(STAT_LENGTH)?;
            let (id, tail) = tail.split_at_checked(id_length)?;
            let (flags, tail) = tail.split_first_chunk()?;
            let flags = u16::from_be_bytes(*flags);
            let (more, tail) = tail.split_at_checked(if flags & HAS_MORE_FLAGS == 0 { 0 } else { 2 })?;
            if flags & MERGE_STAGE != 0 || more.first().is_some_and(|more| more & INTENT_TO_ADD != 0) {
                return None;
            }
            has_marks |= flags & (ASSUME_UNCHANGED | HAS_MORE_FLAGS) != 0;
            let path = std::ffi::CStr::from_bytes_until_nul(tail).ok()?.to_bytes();
            entries.push(Entry { path, id, stat });
            rest = rest.get((rest.len() - tail.len() + path.len() + 1).next_multiple_of(8)..)?;
        }

        let mut tree = None;
        while rest.len() > id_length {
            let (header, tail) = rest.split_at_checked(8)?;
            let (body, tail) = tail.split_at_checked(word(header, 1) as usize)?;
            match &header[..4] {
                // The root comes first: an empty name, then an entry count that is -1 once anything is staged.
                b"TREE" if !body.starts_with(b"\0-") => {
                    tree = body.splitn(2, |&byte| byte == b'\n').nth(1)?.get(..id_length);
                }
                // An extension in lower case changes what the entries mean.
                name if name[0].is_ascii_lowercase() => return None,
                _ => {}
            }
            rest = tail;
        }
        Some(Self { entries, tree: tree?, has_marks })
    }
}

impl Entry<'_> {
    pub fn stamp(&self) -> Stamp {
        let field = |position| word(self.stat, position);
        Stamp {
            changed: (field(0), field(1)),
            modified: (field(2), field(3)),
            inode: field(5),
            mode: field(6),
            size: field(9),
        }
    }
}

fn word(bytes: &[u8], position: usize) -> u32 {
    u32::from_be_bytes(bytes.as_chunks().0[position])
}
