//! The raw calls: a seccomp filter that pauses chosen calls until a listener lets them go on.

#![allow(unsafe_code, reason = "neither std nor rustix wraps seccomp")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, Ordering};

use libc::{c_int, seccomp_notif, sock_filter};

/// `SECCOMP_IOCTL_NOTIF_SET_FLAGS`, and its flag that switches to the listener on the same processor.
const SET_FLAGS: libc::Ioctl = 0x4008_2104;
const SYNC_WAKE_UP: usize = 1;

fn checked(result: impl Into<i64>) -> io::Result<i64> {
    Some(result.into()).filter(|&result| result >= 0).ok_or_else(io::Error::last_os_error)
}

pub struct Listener(pub OwnedFd);

pub enum Waited {
    Call(seccomp_notif),
    Nothing,
    /// No process has the filter any longer.
    Over,
}

impl Listener {
    /// Puts the filter on this thread alone, and so on all that it starts.
    pub fn install(filter: &[sock_filter]) -> io::Result<Self> {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
        let install = |flags: libc::c_ulong| {
            // SAFETY: `program` and the instructions that it points to outlive the call.
            checked(unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
            })
        };
        // SAFETY: it takes no pointers.
        checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize) })?;
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // Since Linux 5.19, a signal need not interrupt a call that we are already looking at.
        let descriptor =
            install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(flags))?;
        // SAFETY: the kernel has just given us this descriptor. Before Linux 6.6 the flag is refused, which only costs time.
        unsafe {
            libc::ioctl(descriptor as c_int, SET_FLAGS, SYNC_WAKE_UP);
            Ok(Self(OwnedFd::from_raw_fd(descriptor as c_int)))
        }
    }

    /// Waits for a call, for `wake` to be closed, or for the time to pass.
    pub fn wait(&self, wake: Option<&dyn AsRawFd>, milliseconds: c_int) -> Waited {
        let watch = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        let mut watched = [watch(self.0.as_raw_fd()), watch(wake.map_or(-1, AsRawFd::as_raw_fd))];
        // SAFETY: both pointers are to locals of the stated size, and zeroes are a valid notification.
        unsafe {
            libc::poll(watched.as_mut_ptr(), 2, milliseconds);
            let mut call: seccomp_notif = std::mem::zeroed();
            match watched[0].revents {
                0 => Waited::Nothing,
                events if events & libc::POLLIN == 0 => Waited::Over,
                _ if libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) == 0 => {
                    Waited::Call(call)
                }
                // The caller was killed or interrupted meanwhile, unless this is no listener at all.
                _ if matches!(
                    io::Error::last_os_error().raw_os_error(),
                    Some(libc::ENOENT | libc::EINTR)
                ) =>
                {
                    Waited::Nothing
                }
                _ => Waited::Over,
            }
        }
    }

    /// Lets a call go ahead. It fails only if the caller is gone.
    pub fn resume(&self, id: u64) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let mut answer = libc::seccomp_notif_resp { id, val: 0, error: 0, flags };
        // SAFETY: the pointer is to a local of the type that the request takes.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
    }
}

/// Copies from another process, and gives the part of `buffer` that was filled.
pub fn read_memory(process: u32, address: u64, buffer: &mut [u8]) -> Option<&[u8]> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: only `buffer` is written, within its length. The kernel checks the remote address.
    let length = unsafe { libc::process_vm_readv(process as libc::pid_t, &local, 1, &remote, 1, 0) };
    buffer.get(..usize::try_from(length).ok()?)
}

static COMMAND: AtomicI32 = AtomicI32::new(0);
/// A signal that has yet to be passed on, as it must be until the command's id is known.
static PENDING: AtomicI32 = AtomicI32::new(0);

fn pass_on_pending() {
    let command = COMMAND.load(Ordering::SeqCst);
    let signal = if command == 0 { 0 } else { PENDING.swap(0, Ordering::SeqCst) };
    if signal != 0 {
        // SAFETY: `kill` takes no pointer, and may be called in a handler.
        unsafe { libc::kill(command, signal) };
    }
}

/// Keeps this process alive for as long as the command, which could not go on without it.
/// Requests to end are passed on; the terminal itself tells the command of Ctrl-C.
pub struct Shield([(c_int, libc::sighandler_t); 4]);

impl Shield {
    pub fn aim(&self, command: u32) {
        COMMAND.store(command as i32, Ordering::SeqCst);
        pass_on_pending();
    }

    /// Called before the command starts, since a signal may come at its first instant.
    pub fn raise() -> Self {
        extern "C" fn pass_on(signal: c_int, details: *mut libc::siginfo_t, _: *mut libc::c_void) {
            // SAFETY: the kernel gives valid details.
            unsafe {
                if (*details).si_code != libc::SI_KERNEL || signal == libc::SIGHUP {
                    PENDING.store(signal, Ordering::SeqCst);
                    pass_on_pending();
                }
            }
        }
        COMMAND.store(0, Ordering::SeqCst);
        Self([libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP].map(|signal| {
            // SAFETY: zeroes are a valid action, and the handler has the form that `SA_SIGINFO` asks for.
            unsafe {
                let (mut action, mut before): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
                action.sa_sigaction = pass_on as *const () as libc::sighandler_t;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                libc::sigaction(signal, &action, &mut before);
                // What is ignored, as under `nohup`, must stay so for the command.
                if before.sa_sigaction == libc::SIG_IGN {
                    libc::signal(signal, libc::SIG_IGN);
                }
                (signal, before.sa_sigaction)
            }
        }))
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        for (signal, before) in self.0 {
            // SAFETY: it puts back what was there.
            unsafe { libc::signal(signal, before) };
        }
    }
}
