"""The search for a grouping of levels, which `binning` and the binned encoders share.

It works on arrays with an entry for each level. A grouping gives each level its bin, from 0.
"""
