Import:
  - configs/cac/metafile.yml
  - configs/viewsrd/metafile.yml
