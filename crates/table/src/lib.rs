//! Reads CSV and spreadsheet files into exact, checked columns.
