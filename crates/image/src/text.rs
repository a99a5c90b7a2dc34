//! Formats and sampler states as text, for the command line and for C.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use crate::{Address, Border, Compare, Filter, Format, Reduction, Sampler, Swizzle, View};

const SWIZZLES: [(char, Swizzle); 6] = [
    ('r', Swizzle::R),
    ('g', Swizzle::G),
    ('b', Swizzle::B),
    ('a', Swizzle::A),
    ('0', Swizzle::Zero),
    ('1', Swizzle::One),
];

impl FromStr for Format {
    type Err = String;

    /// Reads what [`Format::from_name`] does, and GLSL's names, such as `rgba8` and `r32ui`.
    fn from_str(name: &str) -> Result<Format, String> {
        const ENDINGS: [(&str, &str); 5] =
            [("ui", "uint"), ("i", "sint"), ("f", "float"), ("_snorm", "snorm"), ("", "unorm")];
        let from_glsl = |&(glsl, own): &(&str, &str)| Format::from_name(&format!("{}{own}", name.strip_suffix(glsl)?));
        if let Some(format) = Format::from_name(name).or_else(|| ENDINGS.iter().find_map(from_glsl)) {
            return Ok(format);
        }
        let lower = name.to_ascii_lowercase();
        if ["bc", "etc2", "eac", "astc", "pvrtc", "dxt"]
            .iter()
            .any(|start| lower.trim_start_matches("vk_format_").starts_with(start))
        {
            return Err(compressed(&name.escape_debug().to_string()));
        }
        let names: Vec<_> = Format::ALL.iter().map(|format| format.name()).collect();
        Err(format!("there is no format `{}`\n  help: the formats are {}", name.escape_debug(), names.join(", ")))
    }
}

impl Format {
    /// [`Format::from_vulkan`], with the reason if there is none.
    pub fn try_from_vulkan(number: u32) -> Result<Format, String> {
        let family = match number {
            131..=146 => "BC",
            147..=152 => "ETC2",
            153..=156 => "EAC",
            157..=184 | 1_000_066_000..=1_000_066_013 => "ASTC",
            1_000_054_000..=1_000_054_007 => "PVRTC",
            _ => return Format::from_vulkan(number).ok_or_else(|| format!("VkFormat {number} is not supported")),
        };
        Err(compressed(&format!("VkFormat {number} ({family})")))
    }
}

fn compressed(name: &str) -> String {
    format!("{name} is compressed, and compressed images are not supported\n  help: decode it first")
}

impl FromStr for View {
    type Err = String;

    /// Reads a format, perhaps with a swizzle: `r8unorm,rrr1`.
    fn from_str(text: &str) -> Result<View, String> {
        let (format, letters) = text.split_once(',').unwrap_or((text, "rgba"));
        let swizzle: Option<Vec<_>> =
            letters.chars().map(|own| Some(SWIZZLES.iter().find(|it| it.0 == own)?.1)).collect();
        let swizzle = swizzle.and_then(|all| all.try_into().ok()).ok_or("a swizzle is four of r, g, b, a, 0 and 1")?;
        Ok(View { format: format.parse()?, swizzle })
    }
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letters: String = self.swizzle.iter().map(|&from| SWIZZLES[from as usize].0).collect();
        if self.swizzle == View::IDENTITY { self.format.fmt(f) } else { write!(f, "{},{letters}", self.format) }
    }
}

fn choose<T: Copy>(all: &[T], name: fn(T) -> &'static str, text: &str) -> Result<T, String> {
    all.iter().copied().find(|&choice| name(choice) == text).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|&choice| name(choice)).collect();
        format!("`{}` is not one of {}", text.escape_debug(), names.join(", "))
    })
}

impl Sampler {
    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let (filter, address) =
            (|| choose(Filter::ALL, Filter::name, value), || choose(Address::ALL, Address::name, value));
        let number = || value.parse().map_err(|_| format!("`{}` is not a number", value.escape_debug()));
        match key {
            "" if value == "unnormalized" => self.is_unnormalized = true,
            "" if let Ok(filter) = filter() => [self.mag_filter, self.min_filter, self.mip_filter] = [filter; 3],
            "" => self.address = [address().map_err(|fault| fault + ", nearest, linear, unnormalized")?; 3],
            "mag" => self.mag_filter = filter()?,
            "min" => self.min_filter = filter()?,
            "mip" => self.mip_filter = filter()?,
            "u" => self.address[0] = address()?,
            "v" => self.address[1] = address()?,
            "w" => self.address[2] = address()?,
            "border" => self.border = choose(Border::ALL, Border::name, value)?,
            "compare" => self.compare = choose(Compare::ALL, Compare::name, value)?,
            "reduction" => self.reduction = choose(Reduction::ALL, Reduction::name, value)?,
            "lod-bias" => self.lod_bias = number()?,
            "min-lod" => self.min_lod = number()?,
            "max-lod" => self.max_lod = number()?,
            _ => {
                let keys = "mag, min, mip, u, v, w, border, compare, reduction, lod-bias, min-lod, max-lod";
                return Err(format!("`{}` is not one of {keys}", key.escape_debug()));
            }
        }
        Ok(())
    }
}

impl FromStr for Sampler {
    type Err = String;

    /// Reads changes to the default, such as `nearest,repeat,v=clamp-to-edge`. Later ones override earlier ones.
    fn from_str(text: &str) -> Result<Sampler, String> {
        let mut sampler = Sampler::default();
        for (key, value) in text.split(',').map(|part| part.split_once('=').unwrap_or(("", part))) {
            sampler.set(key.trim(), value.trim())?;
        }
        Ok(sampler)
    }
}

impl fmt::Display for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.mag_filter.name(), self.address[0].name())?;
        let names = |it: &Sampler| {
            let ([_, v, w], [min, mip]) =
                (it.address.map(Address::name), [it.min_filter, it.mip_filter].map(Filter::name));
            [min, mip, v, w, it.border.name(), it.compare.name(), it.reduction.name()]
        };
        let numbers = |it: &Sampler| [it.lod_bias, it.min_lod, it.max_lod];
        let plain = Sampler::new(self.mag_filter, self.address[0]);
        let keys = ["min", "mip", "v", "w", "border", "compare", "reduction"];
        for ((key, own), _) in keys.iter().zip(names(self)).zip(names(&plain)).filter(|((_, own), usual)| own != usual)
        {
            write!(f, ",{key}={own}")?;
        }
        let keys = ["lod-bias", "min-lod", "max-lod"];
        for ((key, own), _) in
            keys.iter().zip(numbers(self)).zip(numbers(&plain)).filter(|((_, own), usual)| own != usual)
        {
            write!(f, ",{key}={own}")?;
        }
        if self.is_unnormalized { f.write_str(",unnormalized") } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sampler_reads_back_as_it_prints() {
        let text =
            "nearest,repeat,mip=linear,w=clamp-to-border,border=opaque-white,compare=less,max-lod=2.5,unnormalized";
        assert_eq!(text.parse::<Sampler>().unwrap().to_string(), text);
        assert!("bilinear".parse::<Sampler>().unwrap_err().ends_with("nearest, linear, unnormalized"));
    }

    #[test]
    fn a_format_has_several_names() {
        for name in ["rg16sint", "rg16i", "R16G16_SINT", "VK_FORMAT_R16G16_SINT"] {
            assert_eq!(name.parse(), Ok(Format::Rg16Sint));
        }
        assert!("VK_FORMAT_BC7_UNORM_BLOCK".parse::<Format>().unwrap_err().contains("BC7_UNORM_BLOCK is compressed"));
    }
}
