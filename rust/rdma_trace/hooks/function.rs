// SPDX-License-Identifier: GPL-2.0

//! Hooks on a driver's functions, for what it has no tracepoint for.
//!
//! Their handlers run with preemption off.
//!
//! C header: `include/rdma_trace/function.h`

use super::{
    hook::{Change, Gate, Hook, Presence},
    modules, sys,
};
use core::{marker::PhantomData, ptr::NonNull};
use kernel::{error::from_err_ptr, prelude::*, str::CString, types::Opaque};

extern "C" {
    fn rdma_trace_fprobe_register(
        symbol: *const c_char,
        thunk: *const c_void,
        handlers: *mut c_void,
        frame_size: usize,
    ) -> *mut c_void;
    fn rdma_trace_fprobe_missed(probe: *const c_void) -> c_ulong;
    fn rdma_trace_fprobe_unregister(probe: *mut c_void) -> c_ulong;
}

/// A driver that has functions to hook.
#[derive(Clone, Copy)]
pub(crate) struct Driver {
    pub(crate) module: &'static CStr,
    pub(crate) built_in: bool,
}

/// Names a [`Driver`] by its module and its option: `driver!(c"rds", CONFIG_RDS)`.
macro_rules! driver {
    ($module:expr, $config:ident) => {
        $crate::hooks::function::Driver {
            module: $module,
            built_in: cfg!($config = "y"),
        }
    };
}
pub(crate) use driver;

/// A function, and the entry handler that `RDMA_TRACE_FUNCTION()` made for its prototype.
pub(crate) struct Site {
    pub(crate) driver: Driver,
    pub(crate) name: &'static str,
    pub(crate) thunk: *const c_void,
}

/// Tells one call of a function from the others that have not returned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Call(pub(crate) usize);

/// What runs when a function is called, and when it returns.
pub(crate) trait Handler<S>: Copy + Send + Sync {
    /// What a call carries to its return. A task can exit, and a hook be detached, in between.
    type Carried: Copy;

    /// Whether there is a `leave`. While any hook has one, the kernel gives every task a shadow
    /// stack and does a little more at each context switch.
    const LEAVES: bool;

    /// `args` is what the thunk passes. `leave` is called only after `Some`.
    fn enter(&self, state: &S, args: *const c_void, call: Call) -> Option<Self::Carried>;

    /// `value` is the register that holds the function's result.
    fn leave(&self, _state: &S, _carried: Self::Carried, _value: c_ulong, _call: Call) {}
}

/// A [`Handler`] for calls alone.
#[derive(Clone, Copy)]
pub(crate) struct Before<F>(pub(crate) F);

impl<S, F: Fn(&S, *const c_void) + Copy + Send + Sync> Handler<S> for Before<F> {
    type Carried = ();
    const LEAVES: bool = false;

    #[inline]
    fn enter(&self, state: &S, args: *const c_void, _: Call) -> Option<()> {
        (self.0)(state, args);
        None
    }
}

/// A [`Handler`] for calls and their returns.
#[derive(Clone, Copy)]
pub(crate) struct Around<E, L, C>(E, L, PhantomData<fn(C) -> C>);

impl<E, L, C> Around<E, L, C> {
    pub(crate) fn new<S>(enter: E, leave: L) -> Self
    where
        E: Fn(&S, *const c_void, Call) -> Option<C>,
        L: Fn(&S, C, c_ulong, Call),
    {
        Self(enter, leave, PhantomData)
    }
}

impl<S, E, L, C: Copy> Handler<S> for Around<E, L, C>
where
    E: Fn(&S, *const c_void, Call) -> Option<C> + Copy + Send + Sync,
    L: Fn(&S, C, c_ulong, Call) + Copy + Send + Sync,
{
    type Carried = C;
    const LEAVES: bool = true;

    #[inline]
    fn enter(&self, state: &S, args: *const c_void, call: Call) -> Option<C> {
        (self.0)(state, args, call)
    }

    #[inline]
    fn leave(&self, state: &S, carried: C, value: c_ulong, call: Call) {
        (self.1)(state, carried, value, call);
    }
}

/// What is on the task's shadow stack during a call.
///
/// The kernel gives a return to whichever fprobe is by then at the address of the one that saw the
/// call. `attachment` shows whether that is the same.
#[repr(C)]
struct Frame<C> {
    attachment: usize,
    carried: C,
}

/// What the fprobe holds a pointer to. It starts as `struct rdma_trace_handlers` does.
#[repr(C)]
struct Probe<S, H> {
    enter: unsafe extern "C" fn(*mut c_void, *const c_void, *mut c_void) -> c_int,
    leave: Option<unsafe extern "C" fn(*mut c_void, *mut c_void, c_ulong)>,
    gate: NonNull<Gate<S>>,
    attachment: usize,
    handler: H,
}

impl<S, H: Handler<S>> Probe<S, H> {
    /// # Safety
    ///
    /// `this` must be a `Self` that is attached for `'a`, or being detached.
    #[inline]
    unsafe fn open<'a>(this: *mut c_void) -> Option<(&'a Self, &'a S)> {
        // SAFETY: The probe and its gate are there, unchanged, until every handler has returned:
        // see `Hook::attach`.
        let (this, gate) = unsafe {
            let this = &*this.cast::<Self>();
            (this, this.gate.as_ref())
        };
        Some((this, gate.get()?))
    }

    /// Returns 0 if `leave` must be called for this call, and otherwise 1.
    ///
    /// # Safety
    ///
    /// It must be called by the thunk of an attached `Self`.
    unsafe extern "C" fn enter(
        this: *mut c_void,
        args: *const c_void,
        frame: *mut c_void,
    ) -> c_int {
        // SAFETY: The caller is the thunk, which passes the `Self` that `attach` registered.
        // `unregister_fprobe()` waits for this call, so the hook is attached or being detached.
        let Some((this, state)) = (unsafe { Self::open(this) }) else {
            return 1;
        };
        match this.handler.enter(state, args, Call(frame.addr())) {
            Some(carried) if H::LEAVES => {
                let attachment = this.attachment;
                // SAFETY: The kernel reserved the size that `attach` asked for, for this call.
                unsafe {
                    frame.cast::<Frame<_>>().write_unaligned(Frame {
                        attachment,
                        carried,
                    })
                };
                0
            }
            _ => 1,
        }
    }

    /// # Safety
    ///
    /// It must be called by the exit handler of an attached `Self`.
    unsafe extern "C" fn leave(this: *mut c_void, frame: *mut c_void, value: c_ulong) {
        // SAFETY: The caller is the exit handler, which passes the `Self` of a registered fprobe.
        // `unregister_fprobe()` waits for this call, so the hook is attached or being detached.
        let Some((this, state)) = (unsafe { Self::open(this) }) else {
            return;
        };
        // SAFETY: The frame of any fprobe is null, or whole words.
        if !frame.is_null() && unsafe { frame.cast::<usize>().read() } == this.attachment {
            // SAFETY: It has this attachment's mark, so `enter` wrote it.
            let carried = unsafe { frame.cast::<Frame<H::Carried>>().read_unaligned() }.carried;
            this.handler
                .leave(state, carried, value, Call(frame.addr()));
        }
    }
}

/// A handler on a function. [`functions!`] makes these.
///
/// # Invariants
///
/// `attached` is a registered `struct rdma_trace_fprobe`, which points to `probe`.
pub(crate) struct Function<S, H> {
    site: Site,
    probe: Opaque<Probe<S, H>>,
    handler: H,
    presence: Presence,
    attached: Option<NonNull<c_void>>,
    /// The hits that earlier attachments missed.
    missed: u64,
}

// SAFETY: The pointers are to code, to an fprobe and to a gate, which any task can use if the state
// is `Sync`.
unsafe impl<S: Sync, H: Send> Send for Function<S, H> {}

impl<S, H: Handler<S>> Function<S, H> {
    /// # Safety
    ///
    /// `site.thunk` must be an entry handler that `RDMA_TRACE_FUNCTION()` made, for arguments that
    /// the function `site.name` of `site.driver` starts with.
    pub(crate) unsafe fn new(site: Site, handler: H) -> Self {
        let presence = if site.driver.built_in {
            Presence::Loaded
        } else {
            Presence::NotLoaded
        };
        // INVARIANT: Nothing is attached.
        Self {
            site,
            probe: Opaque::uninit(),
            handler,
            presence,
            attached: None,
            missed: 0,
        }
    }
}

// SAFETY: `unregister_fprobe()` waits for the handlers that are running, and none starts after it.
unsafe impl<S: Sync, H: Handler<S>> Hook<S> for Function<S, H> {
    fn name(&self) -> &'static str {
        self.site.name
    }

    fn driver(&self) -> &'static str {
        self.site.driver.module.to_str().unwrap_or_default()
    }

    fn presence(&self) -> Presence {
        self.presence
    }

    fn notice(&mut self, change: &Change<'_>) {
        let Driver { module, built_in } = self.site.driver;
        match *change {
            _ if built_in => {}
            Change::Module { name, presence } if name == module => self.presence = presence,
            Change::Start => self.presence = modules::look_up(module),
            _ => {}
        }
    }

    unsafe fn attach(&mut self, gate: NonNull<Gate<S>>) -> Result {
        let (name, driver) = (self.site.name, self.driver());
        // Another module may have a function of the same name.
        let symbol = if self.site.driver.built_in {
            CString::try_from_fmt(fmt!("{name}"))
        } else {
            CString::try_from_fmt(fmt!("{driver}:{name}"))
        }?;
        let probe = self.probe.get();
        // SAFETY: The hook is detached, so nothing reads `probe`. The thunk fits the function, by
        // the contract of `new`. The caller keeps `probe` and `gate` in place.
        let fprobe = from_err_ptr(unsafe {
            probe.write(Probe {
                enter: Probe::<S, H>::enter,
                leave: H::LEAVES.then_some(Probe::<S, H>::leave),
                gate,
                attachment: sys::random() as usize,
                handler: self.handler,
            });
            let frame_size = size_of::<Frame<H::Carried>>();
            rdma_trace_fprobe_register(
                symbol.as_char_ptr(),
                self.site.thunk,
                probe.cast(),
                frame_size,
            )
        })?;
        // INVARIANT: It was just registered.
        self.attached = NonNull::new(fprobe);
        Ok(())
    }

    fn detach(&mut self) {
        if let Some(fprobe) = self.attached.take() {
            // SAFETY: By the type invariant it is registered, and `take` removed the only pointer.
            self.missed += unsafe { rdma_trace_fprobe_unregister(fprobe.as_ptr()) } as u64;
        }
    }

    fn missed(&self) -> Option<u64> {
        let now = self.attached.map(|fprobe| {
            // SAFETY: By the type invariant it is registered, and only `detach` frees it, which
            // needs `&mut self`.
            unsafe { rdma_trace_fprobe_missed(fprobe.as_ptr()) }
        });
        Some(self.missed + now.unwrap_or(0) as u64)
    }
}

/// Declares, for each of a driver's functions, one that makes a [`Hook`] of a handler for its
/// calls.
///
/// It is written as `tracepoints!` is, with a [`Driver`] for the module's name. `unsafe` vouches
/// that the pointers are valid for their views when the function is entered.
///
/// ```ignore
/// functions! {
///     // SAFETY: The caller holds a reference to the message.
///     unsafe in RDS {
///         fn rds_rdma_send_complete(rm: &Message, status: i32);
///     }
/// }
/// ```
macro_rules! functions {
    ($(unsafe in $driver:ident {
        $($(#[$attr:meta])* fn $name:ident($($arg:ident: $ty:ty),* $(,)?);)*
    })*) => {::kernel::macros::paste! {$($(
        $(#[$attr])*
        pub(super) fn $name<S: Sync>(
            handler: impl Fn(&S, $($ty),*) + Copy + Send + Sync,
        ) -> impl $crate::hooks::Hook<S> {
            use $crate::hooks::{function::{Before, Function, Site}, view::unpacking};

            let call = unpacking!(bindings::[<rdma_trace_args_ $name>], handler($($arg: $ty),*));
            let thunk = bindings::[<rdma_trace_thunk_ $name>] as *const ::kernel::ffi::c_void;
            let site = Site { driver: $driver, name: stringify!($name), thunk };
            // SAFETY: The thunk is the one made for this name.
            unsafe { Function::new(site, Before(call)) }
        }
    )*)*}};
}
pub(crate) use functions;

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[kernel::macros::kunit_tests(rdma_trace_function)]
mod tests {
    use super::*;
    use crate::hooks::Counter;
    use kernel::bindings::{for_each_kernel_tracepoint, tracepoint};

    extern "C" {
        fn rdma_trace_thunk_for_each_kernel_tracepoint();
    }

    /// The returns that handlers were given.
    static RETURNS: Gate<Counter> = Gate::opened(Counter::new());

    /// A hook on `for_each_kernel_tracepoint()`.
    struct Attached(KBox<dyn Hook<Counter>>);

    impl Attached {
        fn new(handler: impl Handler<Counter> + 'static) -> Result<Self> {
            let site = Site {
                driver: Driver {
                    module: c"kernel",
                    built_in: true,
                },
                name: "for_each_kernel_tracepoint",
                thunk: rdma_trace_thunk_for_each_kernel_tracepoint as *const c_void,
            };
            // SAFETY: The thunk is the one made for this name.
            let mut hook = KBox::new(unsafe { Function::new(site, handler) }, GFP_KERNEL)?;
            // SAFETY: It is new and boxed, and `drop` detaches it. The gate and the driver stay.
            unsafe { hook.attach(NonNull::from(&RETURNS)) }?;
            Ok(Self(hook))
        }

        fn around() -> Result<Self> {
            Self::new(Around::new(
                |_: &Counter, _, _| Some(()),
                |returns, (), _, _| returns.add(1),
            ))
        }

        fn before() -> Result<Self> {
            Self::new(Before(|_: &Counter, _| ()))
        }
    }

    impl Drop for Attached {
        fn drop(&mut self) {
            self.0.detach();
        }
    }

    /// Calls the hooked function, which runs `inside` once. Returns how many returns were seen.
    fn call<F: FnOnce()>(inside: F) -> u64 {
        /// # Safety
        ///
        /// `inside` must be an `Option<F>` that nothing else uses.
        unsafe extern "C" fn visit<F: FnOnce()>(_: *mut tracepoint, inside: *mut c_void) {
            // SAFETY: The caller promises an `Option<F>` with no other user, so this borrow is
            // unique.
            if let Some(inside) = unsafe { &mut *inside.cast::<Option<F>>() }.take() {
                inside();
            }
        }

        let returns = || RETURNS.get().map_or(0, Counter::get);
        let (before, mut inside) = (returns(), Some(inside));
        // SAFETY: `inside` is an `Option<F>` that outlives the call, and only `visit` uses it.
        unsafe { for_each_kernel_tracepoint(Some(visit::<F>), (&raw mut inside).cast()) };
        returns() - before
    }

    #[test]
    fn a_return_is_not_given_to_hooks_that_came_after_its_call() -> Result {
        let _stays = Attached::around()?;
        for successor in [Attached::around, Attached::before] {
            let leaving = Attached::around()?;
            assert_eq!(call(|| ()), 2);
            // So many that one gets the memory of the hook that left.
            let mut successors = KVec::new();
            let returns = call(|| {
                drop(leaving);
                for hook in (0..16).flat_map(|_| successor()) {
                    let _ = successors.push(hook, GFP_KERNEL);
                }
            });
            assert_eq!((returns, successors.len()), (1, 16));
        }
        Ok(())
    }
}
