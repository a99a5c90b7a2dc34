//! PNG files.

use std::io::Cursor;

use lanelift::{Buffer, ScalarType};
use png::{BitDepth, ColorType, Decoder, Encoder, Limits, Transformations};

use super::picture::Picture;

/// Deflate shrinks by at most about this much, and a pixel has at least a bit.
const MOST_PIXELS_PER_BYTE: u64 = 1032 * 8;

/// Any PNG file, as red, green, blue and alpha of 8 or 16 bits.
pub fn read(file: &[u8]) -> Result<Picture, String> {
    let unreadable = |error| format!("not a readable PNG file: {error}");
    let mut decoder = Decoder::new_with_limits(Cursor::new(file), Limits { bytes: Buffer::MAX_BYTES });
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(unreadable)?;
    let ((width, height), (color, depth)) = (reader.info().size(), reader.output_color_type());
    let (bytes, pixels) = (if depth == BitDepth::Sixteen { 2 } else { 1 }, u64::from(width) * u64::from(height));
    if pixels > (Buffer::MAX_BYTES / (4 * bytes)) as u64 {
        return Err(format!(
            "{width}x{height} pixels take more than the {} bytes that a kernel can reach",
            Buffer::MAX_BYTES
        ));
    }
    if pixels > file.len() as u64 * MOST_PIXELS_PER_BYTE {
        return Err(format!("the PNG file is cut short: {} bytes cannot hold {width}x{height} pixels", file.len()));
    }
    let mut decoded = vec![0; reader.output_buffer_size().ok_or("the PNG file is too large")?];
    let frame = reader.next_frame(&mut decoded).map_err(unreadable)?;
    // Where red, green, blue and alpha are in a pixel. One that is past its end is opaque.
    let sources = if color.samples() < 3 { [0, 0, 0, 1] } else { [0, 1, 2, 3] };
    let mut content = Vec::with_capacity(pixels as usize * 4 * bytes);
    for pixel in decoded[..frame.buffer_size()].chunks_exact(color.samples() * bytes) {
        for source in sources {
            content.extend(pixel.get(source * bytes..(source + 1) * bytes).unwrap_or(&[255; 2][..bytes]).iter().rev());
        }
    }
    Ok(Picture { size: [frame.width, frame.height, 1], channels: 4, ty: ScalarType::Uint(8 * bytes as u8), content })
}

/// The file of a picture from [`Picture::for_png`]. Its slices go one below the other.
pub fn write(picture: &Picture) -> Result<Vec<u8>, String> {
    let (mut file, [width, height, slices], bytes) = (Vec::new(), picture.size, picture.ty.bytes() as usize);
    let mut encoder = Encoder::new(&mut file, width, height.saturating_mul(slices));
    encoder.set_color(match picture.channels {
        1 => ColorType::Grayscale,
        3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    });
    encoder.set_depth(if bytes == 2 { BitDepth::Sixteen } else { BitDepth::Eight });
    let big_endian: Vec<u8> = picture.content.chunks(bytes).flat_map(|number| number.iter().rev()).copied().collect();
    let written = encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&big_endian).and_then(|()| writer.finish()));
    written.map(|()| file).map_err(|error| format!("cannot make a PNG file: {error}"))
}
