"""Users' own images: from what they bring, to containers on disks."""
