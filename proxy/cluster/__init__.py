"""What workers share through Redis. An embedded installation imports none of it."""
