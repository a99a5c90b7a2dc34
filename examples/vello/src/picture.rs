//! Pictures as PNG files, each with the time that it took.

use std::fs::File;
use std::io::{BufReader, BufWriter};

use crate::Result;

/// The text chunk that holds the time.
const TIME: &str = "Milliseconds";
/// How far a channel may be from the other picture's, and the share of pixels that must be so near.
const TOLERANCE: u8 = 2;
const LEAST_SHARE: f64 = 0.999;

pub struct Picture {
    pub size: [u32; 2],
    pub rgba: Vec<u8>,
    /// The best time of a frame.
    pub milliseconds: f64,
}

impl Picture {
    pub fn write(&self, path: &str) -> Result<()> {
        let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgba);
        encoder.add_text_chunk(TIME.into(), self.milliseconds.to_string())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.rgba)?;
        Ok(writer.finish()?)
    }

    pub fn read(path: &str) -> Result<Picture> {
        let file = File::open(path).map_err(|error| format!("{path}: {error}"))?;
        let mut reader = png::Decoder::new(BufReader::new(file)).read_info()?;
        let time = reader.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == TIME);
        let milliseconds = time.ok_or(format!("{path} is not from this program"))?.text.parse()?;
        let mut rgba = vec![0; reader.output_buffer_size().ok_or("the picture is too large")?];
        let frame = reader.next_frame(&mut rgba)?;
        Ok(Picture { size: [frame.width, frame.height], rgba, milliseconds })
    }

    /// Says how the two differ, and fails if the pictures do not match.
    pub fn compare(&self, other: &Picture) -> Result<()> {
        if self.size != other.size {
            return Err("the pictures differ in size".into());
        }
        let distance = |(own, other): (&[u8], &[u8])| own.iter().zip(other).map(|(x, &y)| x.abs_diff(y)).max();
        let distances: Vec<u8> = self.rgba.chunks(4).zip(other.rgba.chunks(4)).filter_map(distance).collect();
        let share = distances.iter().filter(|&&it| it <= TOLERANCE).count() as f64 / distances.len() as f64;
        let worst = distances.iter().max().unwrap_or(&0);
        println!("{:.4}% of pixels are within {TOLERANCE} of 255, and all within {worst}", 100.0 * share);
        println!("{:.2} times as fast", other.milliseconds / self.milliseconds);
        if share < LEAST_SHARE { Err("the pictures do not match".into()) } else { Ok(()) }
    }
}
