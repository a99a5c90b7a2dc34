//! PNG files.

use std::io::Cursor;

use lanelift::{Buffer, ScalarType};
use png::{BitDepth, ColorType, Compression, Decoder, Encoder, Limits, Transformations};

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
    decoded.truncate(frame.buffer_size());
    swap_bytes(&mut decoded, bytes);
    let content = if color == ColorType::Rgba { decoded } else { as_rgba(&decoded, color, bytes) };
    Ok(Picture { size: [frame.width, frame.height, 1], channels: 4, ty: ScalarType::Uint(8 * bytes as u8), content })
}

/// PNG's numbers are big-endian.
fn swap_bytes(numbers: &mut [u8], bytes: usize) {
    if bytes == 2 {
        numbers.as_chunks_mut::<2>().0.iter_mut().for_each(|number| number.reverse());
    }
}

fn as_rgba(pixels: &[u8], color: ColorType, bytes: usize) -> Vec<u8> {
    // Where red, green, blue and alpha are in a pixel. One that is past its end is opaque.
    let sources = if color.samples() < 3 { [0, 0, 0, 1] } else { [0, 1, 2, 3] };
    let mut content = Vec::with_capacity(pixels.len() / color.samples() * 4);
    for pixel in pixels.chunks_exact(color.samples() * bytes) {
        for source in sources {
            content.extend(pixel.get(source * bytes..(source + 1) * bytes).unwrap_or(&[255; 2][..bytes]));
        }
    }
    content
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
    // The usual compression takes a hundred times as long as a filter does.
    encoder.set_compression(Compression::Fast);
    let mut big_endian = picture.content.clone();
    swap_bytes(&mut big_endian, bytes);
    let written = encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&big_endian).and_then(|()| writer.finish()));
    written.map(|()| file).map_err(|error| format!("cannot make a PNG file: {error}"))
}
