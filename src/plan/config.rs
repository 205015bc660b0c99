//! Everything that decides how a layer runs, under one printable name.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::{accuracy, backward};
use crate::algorithm::convgemm::ConvGemm;
use crate::algorithm::depthwise::Depthwise;
use crate::algorithm::direct::Direct;
use crate::algorithm::lowering::blas::Library;
use crate::algorithm::lowering::nest::{Loops, Nest};
use crate::algorithm::lowering::{Lowering, slab_len};
use crate::algorithm::weight_gradient::Division;
use crate::algorithm::winograd::Winograd;
use crate::algorithm::winograd::tiling::Transform;
use crate::algorithm::{Blocking, Footprint, Prepared, Problem};
use crate::algorithm::{fused::Fused, strassen::Strassen};
use crate::kernel::parse_pair;
use crate::named::named_enum;
use crate::{Blas, Error, Gemm, Kernel, ParallelLoop, Pass, Result, Shape};

named_enum! {
    /// A way to compute a convolution.
    Algorithm, "algorithm" {
        /// Blocked direct convolution, a row at a time. It takes every shape.
        Direct = "direct",
        /// Implicit GEMM, straight from the input. It takes every shape.
        ConvGemm = "convgemm",
        /// Explicit im2row, then a [`Gemm`]. It takes every shape.
        Lowering = "lowering",
        /// Fused Winograd, for kernels whose windows overlap.
        Winograd = "winograd",
        /// One level of Strassen's algorithm, for wide 1×1 layers.
        Strassen = "strassen",
        /// For layers with one channel a group. Wide vectors also take groups of 2, 4 and 8.
        Depthwise = "depthwise",
    }
}

impl Algorithm {
    /// Says why the algorithm cannot run the shape, if it cannot.
    pub fn check(self, shape: &Shape) -> Result<()> {
        match self {
            Self::Direct | Self::ConvGemm | Self::Lowering => Ok(()),
            Self::Winograd => Winograd::check_shape(shape),
            Self::Strassen => Strassen::check_shape(shape),
            Self::Depthwise => Depthwise::check_shape(shape),
        }
    }

    pub(super) fn check_weight_gradient(self, shape: &Shape) -> Result<()> {
        match self {
            Self::ConvGemm | Self::Depthwise => self.check(shape),
            _ => Err(Error::Unsupported(format!(
                "{self} cannot run backward-weights: use convgemm or depthwise"
            ))),
        }
    }
}

/// An algorithm with the choices that only it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Direct,
    ConvGemm,
    Lowering(Loops),
    /// Lowering onto BLIS or OpenBLAS.
    Library(Gemm),
    Winograd([Transform; 2]),
    Strassen,
    Depthwise,
}

impl Method {
    pub fn lowering(gemm: Gemm, parallel: ParallelLoop) -> Self {
        match gemm {
            Gemm::B3A2C0 | Gemm::A3B2C0 => {
                Self::Lowering(Loops { channels_first: gemm == Gemm::A3B2C0, parallel })
            }
            Gemm::Blis | Gemm::OpenBlas => Self::Library(gemm),
        }
    }
}

/// An algorithm, a kernel, a blocking and a number of threads.
///
/// Its name, such as `winograd:4x4:3x3/avx512/64x6/mc64/nc49/kc128/t2`, prints and parses. There,
/// Winograd's first pair is the outputs of a tile, and its second is the taps. The name of a
/// backward config starts with its pass, as in `backward-data/convgemm/…`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "String", into = "String"))]
pub struct Config {
    pub(crate) pass: Pass,
    pub(crate) method: Method,
    pub(crate) kernel: Kernel,
    pub(crate) blocking: Blocking,
    pub(crate) threads: usize,
}

/// No tensor has this many values, so larger blocks change nothing, and sums of blocks cannot wrap.
pub(super) const MAX_BLOCK: usize = usize::MAX / 8;

impl Config {
    /// The pass that it is for.
    pub fn pass(&self) -> Pass {
        self.pass
    }

    /// Its algorithm.
    pub fn algorithm(&self) -> Algorithm {
        match self.method {
            Method::Direct => Algorithm::Direct,
            Method::ConvGemm => Algorithm::ConvGemm,
            Method::Lowering(_) | Method::Library(_) => Algorithm::Lowering,
            Method::Winograd(_) => Algorithm::Winograd,
            Method::Strassen => Algorithm::Strassen,
            Method::Depthwise => Algorithm::Depthwise,
        }
    }

    /// Its GEMM, if its algorithm is `lowering`.
    pub fn gemm(&self) -> Option<Gemm> {
        match self.method {
            Method::Lowering(loops) => Some(loops.gemm()),
            Method::Library(gemm) => Some(gemm),
            _ => None,
        }
    }

    /// Its instruction set and register tile.
    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// Its block sizes.
    pub fn blocking(&self) -> Blocking {
        self.blocking
    }

    /// The threads that it runs on, the caller's among them. A smaller rayon pool caps them.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The packed weights and the scratch of an NHWC plan, known before anything is allocated. It
    /// is `u64::MAX` for a shape that [`check`](Self::check) refuses.
    pub fn memory_bytes(&self, shape: &Shape) -> u64 {
        self.check(shape).and_then(|()| self.footprint(shape)).map_or(u64::MAX, |footprint| {
            (footprint.packed as u64)
                .saturating_mul(4)
                .saturating_add(footprint.scratch_bytes(self.threads, [0; 2]))
        })
    }

    /// Says why the config cannot run the shape within the error limit, if it cannot.
    pub fn check(&self, shape: &Shape) -> Result<()> {
        match self.pass {
            Pass::Forward => self.algorithm().check(shape)?,
            Pass::BackwardData => {
                return Self { pass: Pass::Forward, ..*self }
                    .check(&backward::leading_shape(shape, Some(self.algorithm()))?);
            }
            Pass::BackwardWeights => {
                self.algorithm().check_weight_gradient(shape)?;
                if self.method == Method::Depthwise {
                    Depthwise::check_groups(shape, self.kernel)?;
                }
                return accuracy::check(shape, self);
            }
        }
        if self.method == Method::Depthwise {
            Depthwise::check_kernel(shape, self.kernel)?;
        }
        accuracy::check(shape, self)
    }

    pub(crate) fn problem(&self, shape: &Shape) -> Problem {
        Problem { shape: *shape, kernel: self.kernel, blocking: self.blocking }
    }

    pub(super) fn division(&self, shape: &Shape) -> Division {
        Division::new(self.problem(shape), self.method == Method::Depthwise, self.threads)
    }

    pub(super) fn footprint(&self, shape: &Shape) -> Result<Footprint> {
        let problem = self.problem(shape);
        Ok(match self.method {
            _ if self.pass == Pass::BackwardData => backward::footprint(shape, self)?,
            _ if self.pass == Pass::BackwardWeights => self.division(shape).footprint(),
            Method::Direct | Method::ConvGemm => ConvGemm::footprint(&problem),
            Method::Lowering(_) => {
                Footprint { shared: slab_len(&problem), ..ConvGemm::footprint(&problem) }
            }
            Method::Library(_) => Footprint {
                shared: slab_len(&problem),
                packed: shape.weights_len(),
                ..Footprint::default()
            },
            Method::Winograd(transforms) => {
                Fused::footprint(&Winograd::new(problem, Winograd::tilings(shape, transforms)))
            }
            Method::Strassen => Fused::footprint(&Strassen::new(problem)),
            Method::Depthwise => Depthwise::footprint(&problem),
        })
    }

    pub(super) fn prepare(
        &self,
        shape: &Shape,
        blas: Option<Arc<dyn Blas>>,
    ) -> Result<Box<dyn Prepared>> {
        let problem = self.problem(shape);
        Ok(match self.method {
            _ if self.pass == Pass::BackwardData => backward::prepare(shape, self, blas)?,
            Method::Direct => Box::new(Direct::new(problem)?),
            Method::Lowering(loops) => {
                Box::new(Lowering { problem, multiplier: Nest::new(problem, loops)? })
            }
            Method::Library(gemm) => {
                let missing = || {
                    Error::Unsupported(format!(
                        "{gemm} is not loaded: the native program loads it, and a Rust one gives it to PlanBuilder::blas. Otherwise use b3a2c0 or a3b2c0"
                    ))
                };
                Box::new(Lowering {
                    problem,
                    multiplier: Library::new(*shape, blas.ok_or_else(missing)?)?,
                })
            }
            Method::ConvGemm => Box::new(ConvGemm::new(problem)?),
            Method::Winograd(transforms) => {
                Box::new(Fused::new(Winograd::new(problem, Winograd::tilings(shape, transforms)))?)
            }
            Method::Strassen => Box::new(Fused::new(Strassen::new(problem))?),
            Method::Depthwise => Box::new(Depthwise::new(problem)?),
        })
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let detail = match self.method {
            Method::Winograd([y, x]) => {
                format!(":{}x{}:{}x{}", y.outputs, x.outputs, y.taps, x.taps)
            }
            Method::Lowering(loops) => format!(":{}:{}", loops.gemm(), loops.parallel),
            Method::Library(gemm) => format!(":{gemm}"),
            _ => String::new(),
        };
        let pass =
            if self.pass == Pass::Forward { String::new() } else { format!("{}/", self.pass) };
        let (Blocking { mc, nc, kc }, threads) = (self.blocking, self.threads);
        f.pad(&format!(
            "{pass}{}{detail}/{:?}/mc{mc}/nc{nc}/kc{kc}/t{threads}",
            self.algorithm(),
            self.kernel
        ))
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Config {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let malformed = || {
            Error::Invalid(format!(
                "'{name}' is not a config, such as convgemm/avx2/16x6/mc64/nc96/kc512/t1"
            ))
        };
        let mut fields: Vec<_> = name.split('/').collect();
        let pass = if fields.len() > 7 { fields.remove(0).parse()? } else { Pass::Forward };
        let [method, isa, tile, mc, nc, kc, threads] = fields[..] else { return Err(malformed()) };
        let number = |field: &str, prefix: &str| {
            let number = field.strip_prefix(prefix).and_then(|digits| digits.parse().ok());
            number.filter(|number| (1..=MAX_BLOCK).contains(number)).ok_or_else(malformed)
        };
        let words: Vec<_> = method.split(':').collect();
        let method = match (words[0].parse()?, &words[1..]) {
            (Algorithm::Direct, []) => Method::Direct,
            (Algorithm::ConvGemm, []) => Method::ConvGemm,
            (Algorithm::Lowering, [gemm]) => Method::lowering(gemm.parse()?, ParallelLoop::Third),
            (Algorithm::Lowering, [gemm, parallel]) => {
                Method::lowering(gemm.parse()?, parallel.parse()?)
            }
            (Algorithm::Strassen, []) => Method::Strassen,
            (Algorithm::Depthwise, []) => Method::Depthwise,
            (Algorithm::Winograd, [outputs, taps]) => {
                let (outputs, taps) =
                    parse_pair(outputs).zip(parse_pair(taps)).ok_or_else(malformed)?;
                let transforms =
                    [0, 1].map(|axis| Transform { outputs: outputs[axis], taps: taps[axis] });
                if let Some(Transform { outputs, taps }) =
                    transforms.into_iter().find(|it| !it.exists())
                {
                    return Err(Error::Invalid(format!("winograd has no F({outputs}, {taps})")));
                }
                Method::Winograd(transforms)
            }
            _ => return Err(malformed()),
        };
        Ok(Self {
            pass,
            method,
            kernel: Kernel::new(isa.parse()?, tile.parse()?)?,
            blocking: Blocking {
                mc: number(mc, "mc")?,
                nc: number(nc, "nc")?,
                kc: number(kc, "kc")?,
            },
            threads: number(threads, "t")?.min(crate::MAX_THREADS),
        })
    }
}

impl TryFrom<String> for Config {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Config> for String {
    fn from(config: Config) -> Self {
        config.to_string()
    }
}
