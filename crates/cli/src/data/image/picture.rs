//! Pixels as files hold them, and their conversion to and from a format's texels.

use lanelift::ScalarType::{self, Float, Int, Uint};
use lanelift::image::{Format, Numeric, SampledType};
use lanelift_spirv::half_to_double;

use crate::data::number;

/// Texels whose channels are whole numbers of one type, red first, with no gaps.
pub struct Picture {
    /// The width, the height and the slices.
    pub size: [u32; 3],
    pub channels: usize,
    pub ty: ScalarType,
    /// Little-endian.
    pub content: Vec<u8>,
}

/// The type of a format's channels, if each is a number of its own in memory.
fn stored_type(format: Format) -> Option<ScalarType> {
    let bits = format.channels()[0].bits as u8;
    (!format.is_packed()).then_some(match format.numeric() {
        Numeric::Float => Float(bits),
        Numeric::Snorm | Numeric::Sint => Int(bits),
        _ => Uint(bits),
    })
}

fn is_in_order(format: Format) -> bool {
    format.channels().is_sorted_by_key(|channel| channel.shift)
}

/// The integer that `bits` of type `ty` stand for.
fn integer(ty: ScalarType, bits: u64) -> i128 {
    if matches!(ty, Int(_)) { ty.signed(bits).into() } else { bits.into() }
}

impl Picture {
    fn texels(&self) -> impl Iterator<Item = &[u8]> {
        self.content.chunks_exact(self.channels * self.ty.bytes() as usize)
    }

    fn channel(&self, texel: &[u8], index: usize) -> u64 {
        number::load(self.ty, &texel[index * self.ty.bytes() as usize..])
    }

    /// The format that holds it without loss and gives `wanted`, if there is one.
    pub fn natural_format(&self, wanted: SampledType) -> Option<Format> {
        let ty = match (self.ty, wanted) {
            (Float(64), _) => Float(32),
            (Uint(bits), SampledType::Sint) => Int((2 * bits).min(32)),
            (Int(bits), SampledType::Uint) | (Uint(bits), SampledType::Uint) => Uint(bits.min(32)),
            (Int(bits), SampledType::Sint) => Int(bits.min(32)),
            (_, SampledType::Uint64) => Uint(64),
            (_, SampledType::Sint64) => Int(64),
            (ty, _) => ty,
        };
        let channels = self.channels.next_power_of_two();
        let fits = |format: &Format| {
            (stored_type(*format), format.channels().len(), format.sampled_type()) == (Some(ty), channels, wanted)
        };
        Format::ALL.iter().copied().find(fits)
    }

    /// Leaves out the channels past `count`, unless one of them tells something that red does not.
    pub fn drop_channels(&mut self, count: usize) -> Result<(), &'static str> {
        for index in count..self.channels {
            let first = self.texels().next().map(|texel| self.channel(texel, index));
            let is_constant = self.texels().all(|texel| Some(self.channel(texel, index)) == first);
            if !is_constant && !self.texels().all(|texel| self.channel(texel, index) == self.channel(texel, 0)) {
                return Err(["red", "green", "blue", "alpha"][index]);
            }
        }
        if count < self.channels {
            let bytes = count * self.ty.bytes() as usize;
            (self.content, self.channels) = (self.texels().flat_map(|texel| &texel[..bytes]).copied().collect(), count);
        }
        Ok(())
    }

    /// Its texels in `format`. Integers of 8 and 16 bits are fractions if that gives floats.
    pub fn into_texels(self, format: Format) -> Result<Vec<u8>, String> {
        let wanted = format.channels().len();
        let is_raw = format.is_packed() && self.channels == 1 && self.ty == Uint(8 * format.bytes() as u8);
        if is_raw || stored_type(format) == Some(self.ty) && self.channels == wanted && is_in_order(format) {
            return Ok(self.content);
        }
        if self.channels != wanted && (self.channels, wanted) != (3, 4) {
            return Err(format!("it has {} channels, and {format} has {wanted}", self.channels));
        }
        match (format.sampled_type(), self.ty) {
            (SampledType::Float, Float(_) | Uint(8 | 16) | Int(8 | 16)) => {}
            (SampledType::Float, ty) | (_, ty @ (Float(_) | ScalarType::Bool)) => {
                return Err(format!("it holds {ty}, which does not suit {format}"));
            }
            _ => {}
        }
        let mut texels = Vec::with_capacity(self.texels().count() * format.bytes());
        for (position, texel) in self.texels().enumerate() {
            let [width, height, _] = self.size.map(|size| size as usize);
            let place = |fault| {
                format!(
                    "texel ({}, {}, {}) has {fault}, which {format} cannot hold",
                    position % width,
                    position / width % height,
                    position / width / height
                )
            };
            texels.extend(&self.convert(texel, format).map_err(place)?[..format.bytes()]);
        }
        Ok(texels)
    }

    /// One texel in `format`, or the number that is out of its range.
    fn convert(&self, texel: &[u8], format: Format) -> Result<[u8; 16], String> {
        let (mut bits, mut color) = (0u128, [1f32.to_bits(); 4]);
        for (index, channel) in format.channels().iter().enumerate() {
            let own = (index < self.channels).then(|| self.channel(texel, index));
            let (numeric, most) = (format.numeric_of(index), i128::from(channel.mask()));
            if let Numeric::Uint | Numeric::Sint = numeric {
                let value = own.map_or(1, |own| integer(self.ty, own));
                let range = if numeric == Numeric::Uint { 0..=most } else { !(most / 2)..=most / 2 };
                if !range.contains(&value) {
                    return Err(value.to_string());
                }
                bits |= ((value & most) as u128) << channel.shift;
            } else if let Some(own) = own {
                let value = self.fraction(own);
                let range = match numeric {
                    Numeric::Unorm | Numeric::Srgb => 0.0..=1.0,
                    Numeric::Snorm => -1.0..=1.0,
                    Numeric::Float => f64::NEG_INFINITY..=f64::INFINITY,
                    _ => 0.0..=f64::INFINITY,
                };
                let is_kept_nan = value.is_nan() && matches!(numeric, Numeric::Float | Numeric::Ufloat);
                if !range.contains(&value) && !is_kept_nan {
                    return Err(value.to_string());
                }
                // A file's integers are already on the curve.
                let is_encoded = numeric == Numeric::Srgb && !matches!(self.ty, Float(_));
                color[index] =
                    (if is_encoded { lanelift::image::srgb_to_linear(value) } else { value } as f32).to_bits();
            }
        }
        Ok(if format.sampled_type() == SampledType::Float { format.encode(color) } else { bits.to_le_bytes() })
    }

    /// The number that a channel stands for in an image of floats.
    fn fraction(&self, bits: u64) -> f64 {
        match self.ty {
            Float(16) => half_to_double(bits as u16),
            Float(32) => f32::from_bits(bits as u32).into(),
            Float(_) => f64::from_bits(bits),
            Int(width) => (self.ty.signed(bits) as f64 / f64::from((1 << (width - 1)) - 1)).max(-1.0),
            ty => bits as f64 / f64::from((1u32 << ty.bits()) - 1),
        }
    }

    /// The picture of `texels`. Channels that are packed become numbers of 32 bits.
    pub fn of_texels(format: Format, size: [u32; 3], texels: &[u8]) -> Picture {
        let (channels, each) = (format.channels(), texels.chunks_exact(format.bytes()));
        let (ty, content) = match stored_type(format) {
            Some(ty) if is_in_order(format) && channels.len() * ty.bytes() as usize == format.bytes() => {
                (ty, texels.to_vec())
            }
            Some(ty) => {
                let in_order = each.flat_map(|texel| {
                    channels.iter().flat_map(|it| &texel[it.shift as usize / 8..][..it.bits as usize / 8])
                });
                (ty, in_order.copied().collect())
            }
            None => {
                let words = each.flat_map(|texel| format.decode(texel).into_iter().take(channels.len()));
                (
                    if format.numeric() == Numeric::Uint { Uint(32) } else { Float(32) },
                    words.flat_map(u32::to_le_bytes).collect(),
                )
            }
        };
        Picture { size, channels: channels.len(), ty, content }
    }

    /// The same with unsigned channels of 8 or 16 bits, as PNG has them. Fractions are clamped; integers must fit.
    pub fn for_png(&self, format: Format) -> Result<Picture, String> {
        let bits = if format.channels().iter().all(|channel| channel.bits <= 8) { 8 } else { 16 };
        let (channels, most) = (if self.channels == 2 { 3 } else { self.channels }, (1u32 << bits) - 1);
        if (self.ty, self.channels) == (Uint(bits), channels) {
            return Ok(Picture { content: self.content.clone(), ..*self });
        }
        let mut content = Vec::new();
        for (texel, index) in self.texels().flat_map(|texel| (0..channels).map(move |index| (texel, index))) {
            let own = if index < self.channels { self.channel(texel, index) } else { 0 };
            let value = match format.sampled_type() {
                SampledType::Float => (self.fraction(own).clamp(0.0, 1.0) * f64::from(most)).round() as i128,
                _ => integer(self.ty, own),
            };
            if !(0..=most.into()).contains(&value) {
                return Err(format!("a PNG file cannot hold {value}\n  help: name the output *.npy"));
            }
            content.extend(&value.to_le_bytes()[..bits as usize / 8]);
        }
        Ok(Picture { size: self.size, channels, ty: Uint(bits), content })
    }
}
