"""The user's frame, and how often it may be read."""

from polars_catenc.sources.source import ROW, AnyFrame, Frame, Source, collect, selections
