//! Cache descriptions in ConvLIB's cache-arch format, and those that are built in.
//!
//! A line has a level, its bytes, its sets, the bytes of a line and the ways. `#` starts a comment.

use super::{Cache, Caches};
use crate::{Error, Result};

/// Above any real cache, and within 32 bits.
const MAX_BYTES: u64 = 1 << 31;

/// A built-in description, from the folder cache-arch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    /// The name of its file.
    pub name: &'static str,
    text: &'static str,
}

macro_rules! platforms {
    ($($name:literal),+ $(,)?) => {
        &[$(Platform { name: $name, text: include_str!(concat!("../../cache-arch/", $name)) }),+]
    };
}

impl Platform {
    /// Every built-in platform.
    pub const ALL: &[Self] = platforms![
        "AMD_ZEN4",
        "AMD_ZEN5",
        "APPLE_M1",
        "APPLE_M4",
        "ARM_A57",
        "ARM_A78AE",
        "ARM_NEOVERSE_N1",
        "ARM_NEOVERSE_V2",
        "INTEL_SAPPHIRE_RAPIDS",
        "INTEL_SIERRA_FOREST",
        "NVIDIA_CARMEL",
        "XUANTIE_C906",
        "XUANTIE_C910",
    ];

    /// The platform of that name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|platform| platform.name.eq_ignore_ascii_case(name))
    }

    /// Its caches.
    pub fn read(self) -> Caches {
        Caches::from_cache_arch(self.text).expect("the built-in files are tested").0
    }
}

impl Caches {
    /// Reads a cache-arch file, and gives its warnings too. The third level may be left out.
    ///
    /// As in ConvLIB, a cache's size is the product of its sets, line and ways.
    pub fn from_cache_arch(text: &str) -> Result<(Self, Vec<String>)> {
        let (mut levels, mut warnings) = ([None; 3], Vec::new());
        for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
            let at = |message: String| format!("line {}: {message}", index + 1);
            let refuse = |message: &str| Err(Error::Invalid(at(message.to_owned())));
            if is_spreadsheet_error(line.split_whitespace().next().unwrap_or_default()) {
                return refuse("the level is a spreadsheet's error, not a number");
            }
            let fields = line.split('#').next().unwrap_or_default().split_whitespace();
            let numbers =
                fields.take(6).map(|field| field.parse::<u64>().ok().filter(|&it| it > 0));
            let [level, stated, sets, line_bytes, ways] = match numbers.collect::<Option<Vec<_>>>()
            {
                Some(numbers) if numbers.is_empty() => continue,
                Some(numbers) if numbers.len() == 5 => std::array::from_fn(|index| numbers[index]),
                _ => {
                    return refuse(
                        "give five numbers above 0, in plain digits between spaces or tabs: level, bytes, sets, line bytes, ways",
                    );
                }
            };
            let size = sets.saturating_mul(line_bytes).saturating_mul(ways);
            if size > MAX_BYTES {
                return refuse("sets × line bytes × ways is above the limit of 2 GiB");
            }
            let [size_bytes, line_bytes, ways] = [size, line_bytes, ways].map(|it| it as usize);
            match levels.get_mut(level.min(4) as usize - 1) {
                Some(slot @ None) => *slot = Some(Cache { size_bytes, line_bytes, ways }),
                Some(_) => return refuse(&format!("level {level} is given twice")),
                None => return refuse("the level must be 1, 2 or 3"),
            }
            if size != stated {
                warnings.push(at(format!(
                    "L{level} is said to have {stated} bytes, but sets × line bytes × ways is \
                    {size}, which is used"
                )));
            }
        }
        match levels {
            [Some(l1), Some(l2), l3] => Ok((Self { l1, l2, l3: l3.unwrap_or(l2) }, warnings)),
            _ => Err(Error::Invalid("it must describe levels 1 and 2".to_owned())),
        }
    }

    /// The lines of a cache-arch file.
    pub fn to_cache_arch(&self) -> String {
        let line = |(level, Cache { size_bytes, line_bytes, ways })| {
            let sets = size_bytes / line_bytes.saturating_mul(ways).max(1);
            format!("{level}\t{size_bytes}\t{sets}\t{line_bytes}\t{ways}\n")
        };
        let lines = [(1, self.l1), (2, self.l2), (3, self.l3)].map(line);
        format!("#level\tbytes\tsets\tline\tways\n{}", lines.concat())
    }
}

/// Such as `#REF!`, which would pass for a comment.
fn is_spreadsheet_error(word: &str) -> bool {
    word == "#N/A"
        || word.starts_with('#')
            && word.ends_with(['!', '?'])
            && word.len() > 2
            && !word.contains(char::is_lowercase)
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    #[test]
    fn every_built_in_file_is_consistent_and_names_its_source() {
        for platform in Platform::ALL {
            let caches = platform.read();
            assert_eq!(Caches::from_cache_arch(platform.text), Ok((caches, Vec::new())));
            assert_eq!(Caches::from_cache_arch(&caches.to_cache_arch()), Ok((caches, Vec::new())));
            assert!(platform.text.contains("# Source: "), "{}", platform.name);
        }
        let l1 = Cache { size_bytes: 65536, line_bytes: 64, ways: 4 };
        assert_eq!(Platform::named("nvidia_carmel").map(|it| it.read().l1), Some(l1));
    }

    #[test]
    fn a_size_that_disagrees_is_a_warning() {
        let (caches, warnings) =
            Caches::from_cache_arch("2 9 4 64 2 # odd\r\r1 64 1 64 1").unwrap();
        assert_eq!([caches.l1, caches.l2, caches.l3].map(|it| it.size_bytes), [64, 512, 512]);
        assert_matches!(&warnings[..], [it] if it.starts_with("line 1: L2 is said to have 9"));
    }

    #[test]
    fn a_bad_file_is_refused_with_its_line() {
        for (text, message) in [
            ("#\n1\tX\tX\tX\tX", "line 2: give five numbers"),
            ("1 64 1 64", "line 1: give five numbers"),
            ("1 64 1 64 0", "line 1: give five numbers"),
            ("1 64 1 64 1\r\n1 64 1 64 1", "line 2: level 1 is given twice"),
            ("#REF!\t64 1 64 1", "line 1: the level is a spreadsheet's error"),
            ("4 64 1 64 1", "line 1: the level must be"),
            ("1 1 4294967296 4294967296 1", "limit of 2 GiB"),
            ("1 64 1 64 1\n3 64 1 64 1", "levels 1 and 2"),
        ] {
            let error = Caches::from_cache_arch(text).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
