//! Which system calls are watched, and what their arguments mean.

use std::ffi::{CStr, OsStr};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long, seccomp_notif, sock_filter};

use super::kernel::read_memory;
use crate::Access;

const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };
const PAGE: usize = 4096;

/// The argument that holds a path, and whether the one before it is the folder that it starts from.
#[derive(Clone, Copy)]
enum Name {
    Plain(usize),
    At(usize),
}

#[derive(Clone, Copy)]
enum Meaning {
    /// The flags follow the path.
    Open(Name),
    /// A pointer to the flags follows the path.
    OpenHow(Name),
    Change(&'static [Name]),
    Start(Name),
    /// The argument that points to the address; its length follows.
    Contact(usize),
}

use Meaning::{Change, Contact, Open, OpenHow, Start};
use Name::{At, Plain};

const WATCHED: &[(c_long, Meaning)] = &[
    (libc::SYS_openat, Open(At(1))),
    (libc::SYS_openat2, OpenHow(At(1))),
    (libc::SYS_execve, Start(Plain(0))),
    (libc::SYS_execveat, Start(At(1))),
    (libc::SYS_connect, Contact(1)),
    (libc::SYS_sendto, Contact(4)),
    (libc::SYS_unlinkat, Change(&[At(1)])),
    (libc::SYS_renameat2, Change(&[At(1), At(3)])),
    (libc::SYS_linkat, Change(&[At(3)])),
    (libc::SYS_symlinkat, Change(&[At(2)])),
    (libc::SYS_truncate, Change(&[Plain(0)])),
    (if cfg!(target_arch = "x86_64") { 264 } else { 38 }, Change(&[At(1), At(3)])), // renameat
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Open(Plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Change(&[Plain(0)])),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Change(&[Plain(0)])),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Change(&[Plain(0), Plain(1)])),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Change(&[Plain(1)])),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Change(&[Plain(1)])),
];

/// Pauses the watched calls, but for listing a folder and sending to a peer that is already known.
pub fn filter() -> Vec<sock_filter> {
    let step = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let argument = |index: usize| load(16 + 8 * index);
    let (allow, pause) =
        (step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0), step(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0, 0));
    let mut program = vec![load(4), step(BPF_JMP | BPF_JEQ, ARCHITECTURE, 1, 0), allow, load(0)];
    for &(number, meaning) in WATCHED {
        let no_contents = (libc::O_DIRECTORY | libc::O_PATH) as u32;
        let body = match meaning {
            Open(At(path) | Plain(path)) => {
                vec![argument(path + 1), step(BPF_JMP | BPF_JSET, no_contents, 0, 1), allow, pause]
            }
            Contact(address) => vec![argument(address + 1), step(BPF_JMP | BPF_JEQ, 0, 0, 1), allow, pause],
            _ => vec![pause],
        };
        program.push(step(BPF_JMP | BPF_JEQ, number as u32, 0, body.len() as u8));
        program.extend(body);
    }
    program.push(allow);
    program
}

/// What a paused call is about to try, with its paths absolute but not yet followed.
pub fn attempts(call: &seccomp_notif) -> Vec<Access> {
    let Some(&(_, meaning)) = WATCHED.iter().find(|(number, _)| *number == c_long::from(call.data.nr)) else {
        return Vec::new();
    };
    let arguments = call.data.args;
    let open = |name, flags: u64| {
        let (flags, mut accesses) = (flags as i32, Vec::new());
        let Some(path) = path(call, name) else { return accesses };
        if flags & libc::O_ACCMODE != libc::O_WRONLY && flags & libc::O_TRUNC == 0 {
            accesses.push(Access::Read(path.clone()));
        }
        if flags & (libc::O_ACCMODE | libc::O_CREAT) != 0 {
            accesses.push(Access::Write(path));
        }
        accesses
    };
    match meaning {
        Open(name @ (At(index) | Plain(index))) => open(name, arguments[index + 1]),
        OpenHow(name @ (At(index) | Plain(index))) => {
            let mut flags = [0; 8];
            read_memory(call.pid, arguments[index + 1], &mut flags);
            open(name, u64::from_ne_bytes(flags))
        }
        Change(names) => names.iter().filter_map(|name| path(call, *name)).map(Access::Write).collect(),
        Start(name) => path(call, name).map(Access::Program).into_iter().collect(),
        Contact(index) => {
            address(call.pid, arguments[index], arguments[index + 1] as u32 as usize).into_iter().collect()
        }
    }
}

fn path(call: &seccomp_notif, name: Name) -> Option<PathBuf> {
    let (At(index) | Plain(index)) = name;
    let mut buffer = [0; PAGE];
    // Most paths are short, and a longer read may touch a page that has to be faulted in.
    let address = call.data.args[index];
    let is_short = read_memory(call.pid, address, &mut buffer[..256])?.contains(&0);
    let bytes = if is_short { &buffer[..256] } else { read_memory(call.pid, address, &mut buffer)? };
    let path = Path::new(OsStr::from_bytes(CStr::from_bytes_until_nul(bytes).ok()?.to_bytes()));
    if path.is_absolute() {
        return Some(path.to_owned());
    }
    let start = match name {
        At(index) if call.data.args[index - 1] as i32 != libc::AT_FDCWD => {
            format!("fd/{}", call.data.args[index - 1] as i32)
        }
        _ => "cwd".to_owned(),
    };
    let folder = std::fs::read_link(format!("/proc/{}/{start}", call.pid)).ok()?;
    Some(folder.join(path).components().collect())
}

fn address(process: u32, pointer: u64, length: usize) -> Option<Access> {
    let mut buffer = [0; 128];
    let (family, rest) =
        read_memory(process, pointer, &mut buffer[..length.min(128)])?.split_first_chunk()?;
    let host = match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?).to_canonical(),
        libc::AF_UNIX => {
            let name = rest.split(|&byte| byte == 0).next().filter(|name| name.starts_with(b"/"))?;
            return Some(Access::Socket(OsStr::from_bytes(name).into()));
        }
        _ => return None,
    };
    // Resolvers connect to port 0 only to learn the route.
    let port = Some(u16::from_be_bytes(*rest.first_chunk()?)).filter(|&port| port != 0)?;
    Some(Access::Address(SocketAddr::new(host, port)))
}
