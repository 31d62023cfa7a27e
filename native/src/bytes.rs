//! The only code that touches JavaScript's memory.
//!
//! napi-rs would make slices of the arguments as they come, which is undefined behaviour when an output overlaps an
//! input, or when another thread writes to a `SharedArrayBuffer`. Here such an argument is copied first.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use napi::bindgen_prelude::FromNapiValue;
use napi::{Result, check_status, sys};
use zeroize::Zeroizing;

use crate::invalid;

/// A `Uint8Array` argument. Its address and length come from the engine, not from properties. They hold until the
/// call returns, since no function of this crate runs JavaScript, which could detach or shrink the buffer.
pub struct Bytes<'call> {
    data: NonNull<u8>,
    len: usize,
    shared: bool,
    call: PhantomData<&'call ()>,
}

impl FromNapiValue for Bytes<'_> {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        let (mut kind, mut len, mut data, mut buffer) = (-1, 0, ptr::null_mut(), ptr::null_mut());
        let mut unshared = false;

        // SAFETY: napi-rs passes a live environment and value, and each output points to a local.
        let status = unsafe {
            sys::napi_get_typedarray_info(env, value, &mut kind, &mut len, &mut data, &mut buffer, ptr::null_mut())
        };

        if status != sys::Status::napi_ok || kind != sys::TypedarrayType::uint8_array {
            return Err(invalid("an argument is not a Uint8Array"));
        }

        // SAFETY: The call above has set `buffer`.
        check_status!(unsafe { sys::napi_is_arraybuffer(env, buffer, &mut unshared) })?;

        // An array that is empty, detached or out of its buffer's bounds has a length of 0, and no usable address.
        let (data, len) = match NonNull::new(data.cast()) {
            Some(data) if len > 0 => (data, len),
            _ => (NonNull::dangling(), 0),
        };

        Ok(Self {
            data,
            len,
            shared: !unshared,
            call: PhantomData,
        })
    }
}

impl<'call> Bytes<'call> {
    /// Whether this is all of `other` but its last `rest` bytes.
    pub(crate) fn is_start_of(&self, other: &Bytes, rest: usize) -> bool {
        self.data == other.data && self.len + rest == other.len
    }

    /// Lends `inputs` to `work`.
    pub(crate) fn read<const N: usize, T>(inputs: [Bytes; N], work: impl FnOnce([&[u8]; N]) -> Result<T>) -> Result<T> {
        let inputs = inputs.map(|input| input.into_input(None));

        work(inputs.each_ref().map(Input::as_slice))
    }

    /// Lends this array for writing, and `inputs` for reading. `work` must reach no other `Bytes`.
    pub(crate) fn write<const N: usize, T>(
        self,
        inputs: [Bytes; N],
        work: impl FnOnce(&mut [u8], [&[u8]; N]) -> Result<T>,
    ) -> Result<T> {
        let inputs = inputs.map(|input| input.into_input(Some(&self)));
        let inputs = inputs.each_ref().map(Input::as_slice);

        if !self.shared {
            // SAFETY: No other thread has this memory, and each input that overlaps it has been copied.
            return work(
                unsafe { slice::from_raw_parts_mut(self.data.as_ptr(), self.len) },
                inputs,
            );
        }

        let mut out = self.copy();
        let result = work(&mut out, inputs)?;

        for (cell, byte) in self.cells().iter().zip(out.iter()) {
            cell.store(*byte, Relaxed);
        }

        Ok(result)
    }

    fn overlaps(&self, other: &Bytes) -> bool {
        let (start, other_start) = (self.data.addr().get(), other.data.addr().get());

        start < other_start + other.len && other_start < start + self.len
    }

    fn cells(&self) -> &[AtomicU8] {
        // SAFETY: `AtomicU8` has the layout of `u8`, and allows others to write meanwhile.
        unsafe { slice::from_raw_parts(self.data.as_ptr().cast(), self.len) }
    }

    fn copy(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new(self.cells().iter().map(|cell| cell.load(Relaxed)).collect())
    }

    fn into_input(self, out: Option<&Bytes>) -> Input<'call> {
        if self.shared || out.is_some_and(|out| self.overlaps(out)) {
            return Input::Copied(self.copy());
        }

        // SAFETY: No other thread has this memory, and the call's one output lies elsewhere.
        Input::Borrowed(unsafe { slice::from_raw_parts(self.data.as_ptr(), self.len) })
    }
}

enum Input<'call> {
    Borrowed(&'call [u8]),
    Copied(Zeroizing<Vec<u8>>),
}

impl Input<'_> {
    fn as_slice(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Copied(bytes) => bytes,
        }
    }
}

/// Copies a result to an output, which must be as long.
pub fn deliver(result: &[u8], out: &mut [u8]) -> Result<()> {
    if out.len() != result.len() {
        return Err(invalid("the output has the wrong length"));
    }

    out.copy_from_slice(result);

    Ok(())
}
