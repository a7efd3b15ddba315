"""What cleanfold is measured against."""
