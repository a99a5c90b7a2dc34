//! The names of a dispatch's memory on the command line.

use std::fmt;
use std::str::FromStr;

use lanelift::Binding;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// `SET:BINDING`, or `SET:BINDING[ELEMENT]` in an array of buffers.
    Binding { set: u32, binding: u32, element: u32 },
    /// `range:N`, which addresses reach.
    Range(u16),
}

impl Slot {
    pub fn of(&Binding { set, binding, element, .. }: &Binding) -> Slot {
        Slot::Binding { set, binding, element }
    }

    /// The first element of its array.
    pub fn first(self) -> Slot {
        match self {
            Slot::Binding { set, binding, .. } => Slot::Binding { set, binding, element: 0 },
            range => range,
        }
    }

    /// Its index, if it belongs to this set and binding.
    pub fn element_of(self, place: (u32, u32)) -> Option<u32> {
        match self {
            Slot::Binding { set, binding, element } if (set, binding) == place => Some(element),
            _ => None,
        }
    }

    fn parse(text: &str) -> Option<Slot> {
        let (set, rest) = text.split_once(':')?;
        if set == "range" {
            return rest.parse().ok().map(Slot::Range);
        }
        let (binding, element) = rest.strip_suffix(']').map_or(Some((rest, "0")), |rest| rest.split_once('['))?;
        Some(Slot::Binding { set: set.parse().ok()?, binding: binding.parse().ok()?, element: element.parse().ok()? })
    }
}

impl FromStr for Slot {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Slot, &'static str> {
        Slot::parse(text).ok_or("expected SET:BINDING, such as 0:1, or 0:1[2] for an element, or range:0")
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Slot::Binding { set, binding, element: 0 } => write!(f, "{set}:{binding}"),
            Slot::Binding { set, binding, element } => write!(f, "{set}:{binding}[{element}]"),
            Slot::Range(number) => write!(f, "range:{number}"),
        }
    }
}
