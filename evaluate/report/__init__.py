"""What shows a person how a drive went: the page, and the clips that it links to."""
