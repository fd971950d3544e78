"""The Markdown of MkDocs, Material and Docusaurus, beyond CommonMark."""
