from qa_lab.formats.saved_results import as_pairs as as_pairs
