//! NumPy's `.npy` files, as f32 tensors in C order.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use convlab::Buffer;
use convlab_lab::{check_memory, text};
use npyz::{DType, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder};

use super::{bad_input, warn};
use crate::host;

/// NumPy's own limit.
const MAX_HEADER_BYTES: u32 = 10_000;

/// Values with the sizes of their axes, outermost first.
pub struct Tensor {
    pub sizes: Vec<usize>,
    pub values: Buffer,
}

impl Tensor {
    /// Reads float32 or float64, in either byte order and either axis order.
    pub fn read(path: &Path) -> Result<Self> {
        Self::try_read(path)
            .map_err(|error| bad_input(format!("cannot read {}: {error:#}", path.display())))
    }

    fn try_read(path: &Path) -> Result<Self> {
        let file = read_header(BufReader::new(File::open(path)?))?;
        let sizes =
            file.shape().iter().map(|&size| size.try_into()).collect::<Result<Vec<usize>, _>>()?;
        let len = sizes.iter().try_fold(1, |len: usize, &size| len.checked_mul(size));
        let len = len.with_context(|| format!("its shape {sizes:?} is too large for memory"))?;
        ensure!(len > 0, "its shape {sizes:?} holds no values");
        check_memory((len as u64).saturating_mul(4), host::free_memory())?;
        let mut tensor = Self { sizes, values: Buffer::zeroed(len)? };
        match file.dtype() {
            DType::Plain(it) if (it.type_char(), it.size_field()) == (TypeChar::Float, 4) => {
                tensor.fill(file, |value: f32| value)?;
            }
            DType::Plain(it) if (it.type_char(), it.size_field()) == (TypeChar::Float, 8) => {
                warn(format!("{} holds float64, which is rounded to float32", path.display()));
                tensor.fill(file, |value: f64| value as f32)?;
            }
            other => bail!("its dtype is {}: save it with .astype('float32')", other.descr()),
        }
        Ok(tensor)
    }

    fn fill<T: npyz::Deserialize>(
        &mut self,
        file: NpyFile<impl Read>,
        convert: fn(T) -> f32,
    ) -> Result<()> {
        let (order, len) = (file.order(), self.values.len());
        for (position, value) in file.data()?.enumerate() {
            let index = match order {
                Order::C => position,
                Order::Fortran => index_in_c_order(position, &self.sizes),
            };
            let value = value.map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => {
                    anyhow!("it ends after {position} of its {len} values")
                }
                _ => error.into(),
            })?;
            self.values[index] = convert(value);
        }
        Ok(())
    }

    pub fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        let sizes: Vec<u64> = self.sizes.iter().map(|&size| size as u64).collect();
        // npyz writes value by value, which through a `dyn Write` takes longer than the convolution.
        let mut file = io::BufWriter::with_capacity(1 << 20, file);
        let mut writer =
            WriteOptions::new().default_dtype().shape(&sizes).writer(&mut file).begin_nd()?;
        writer.extend(self.values.iter().copied())?;
        writer.finish()?;
        file.flush()
    }
}

/// npyz allocates whatever length a header claims, and from version 2 on that may be 4 GiB.
fn read_header(mut file: impl Read) -> Result<NpyFile<impl Read>> {
    let mut start = Vec::new();
    file.by_ref().take(12).read_to_end(&mut start)?;
    if let Some(&[2 | 3, _, a, b, c, d]) = start.strip_prefix(b"\x93NUMPY") {
        let bytes = u32::from_le_bytes([a, b, c, d]);
        ensure!(bytes <= MAX_HEADER_BYTES, "its header is longer than {MAX_HEADER_BYTES} bytes");
    }
    NpyFile::new(io::Cursor::new(start).chain(file))
        .map_err(|cause| anyhow!("it is not a .npy file: {}", text::excerpt(&cause.to_string())))
}

/// In Fortran's order the first axis is the fastest, and in C's it is the slowest.
fn index_in_c_order(mut position: usize, sizes: &[usize]) -> usize {
    let mut index = 0;
    for size in sizes {
        index = index * size + position % size;
        position /= size;
    }
    index
}
