//! Two reports side by side.

use std::collections::{HashMap, VecDeque};
use std::fmt;

use crate::{Measurement, Report, Total, text};

/// The layers of two reports, paired by pass, problem and count.
#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    /// The baseline, then the report that is set against it.
    pub reports: [&'a Report; 2],
    /// The first report's layers in order, then those that only the second has.
    pub pairs: Vec<Pair<'a>>,
}

/// One layer in both reports, or in only one.
#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    /// Its result in each report.
    pub sides: [Option<&'a Measurement>; 2],
    layer: &'a Measurement,
}

/// The second report's time over the first's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    /// Above 1 where the second is slower.
    pub value: f64,
    /// Its uncertainty, as a fraction of it.
    pub spread: f64,
}

impl Ratio {
    /// Whether the difference from 1 is within the uncertainty.
    pub fn is_noise(&self) -> bool {
        self.value.ln().abs() <= self.spread.ln_1p()
    }

    pub(crate) fn of([first, second]: [Total; 2]) -> Option<Self> {
        (first.seconds > 0.0 && second.seconds > 0.0).then(|| Self {
            value: second.seconds / first.seconds,
            spread: first.spread.hypot(second.spread),
        })
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} ± {:.2}", self.value, self.value * self.spread)
    }
}

impl<'a> Pair<'a> {
    /// The result of either side, for the layer's name, count and problem.
    pub fn layer(&self) -> &'a Measurement {
        self.layer
    }

    /// The ratio, where both sides ran.
    pub fn ratio(&self) -> Option<Ratio> {
        Ratio::of(self.sides.map(|side| Total::of(side.into_iter())))
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.sides.iter().all(Option::is_some)
    }
}

impl<'a> Comparison<'a> {
    /// Pairs layers of the same pass, problem and count in their order, whatever their names.
    pub fn new(first: &'a Report, second: &'a Report) -> Self {
        let key = |layer: &'a Measurement| (layer.pass, &layer.problem, layer.count);
        let mut pairs = Vec::new();
        let mut unpaired: HashMap<_, VecDeque<usize>> = HashMap::new();
        for layer in &first.layers {
            unpaired.entry(key(layer)).or_default().push_back(pairs.len());
            pairs.push(Pair { sides: [Some(layer), None], layer });
        }
        for layer in &second.layers {
            match unpaired.get_mut(&key(layer)).and_then(VecDeque::pop_front) {
                Some(index) => pairs[index].sides[1] = Some(layer),
                None => pairs.push(Pair { sides: [None, Some(layer)], layer }),
            }
        }
        Self { reports: [first, second], pairs }
    }

    /// Each report's total over the layers that both have.
    pub fn totals(&self) -> [Total; 2] {
        let shared = self.pairs.iter().filter(|pair| pair.is_whole());
        [0, 1].map(|side| Total::of(shared.clone().filter_map(|pair| pair.sides[side])))
    }

    /// The ratio of the totals, if the reports share a layer.
    pub fn ratio(&self) -> Option<Ratio> {
        Ratio::of(self.totals())
    }

    /// Its [`warnings`](Self::warnings), then each report's own behind its label.
    pub fn all_warnings(&self, labels: &[impl fmt::Display]) -> Vec<String> {
        let mut warnings = self.warnings();
        for (label, report) in labels.iter().zip(self.reports) {
            warnings.extend(report.warnings().iter().map(|warning| format!("{label}: {warning}")));
        }
        warnings
    }

    /// Why the two are not like for like, a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let [first, second] = self.reports;
        let mut warnings = Vec::new();
        match self.reports.map(|report| (&report.machine.cpu, report.machine.cores)) {
            [(Some(one), _), (Some(other), _)] if one != other => {
                warnings.push(format!("the reports come from different CPUs: {one} and {other}"));
            }
            [(Some(_), _), (Some(_), _)] => {}
            // A page alone cannot name its CPU, and some browsers own up to fewer cores.
            [(_, one @ 1..), (_, other @ 1..)] if one != other => warnings.push(format!(
                "the reports may come from different machines, of {one} and {other} cores"
            )),
            _ => {}
        }
        let [one, other] = self.reports.map(|report| report.machine.threads);
        if one != other {
            warnings.push(format!("the reports differ in threads: {one} and {other}"));
        }
        if first.in_sequence != second.in_sequence {
            warnings.push("only one report ran its layers in sequence".to_owned());
        }
        warnings.extend(crate::drift::between(first, second));
        let lone = self.pairs.iter().filter(|pair| !pair.is_whole()).count();
        if lone > 0 {
            let layers = text::count(lone, "layer");
            warnings.push(format!("the totals leave out {layers} that only one report has"));
        }
        warnings
    }
}
